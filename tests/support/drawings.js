// Line drawings on a transparent background, as a canvas gives them.

import { seeded } from './numbers.js';

const SIDE = 24;

const STROKES = {
  ring: (x, y, radius) => Math.abs(Math.hypot(x, y) - radius) < 1.2,
  box: (x, y, radius) => Math.abs(Math.max(Math.abs(x), Math.abs(y)) - radius) < 1.2,
  cross: (x, y, radius) => Math.min(Math.abs(x), Math.abs(y)) < 1.2 && Math.hypot(x, y) < radius,
};

/** `ink` and `paper` are pixels, with as many channels as the pictures are to have. */
export function drawings(count, ink, seed = 1, paper = ink.map(() => 0)) {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, index) => {
    const [label, isStroke] = Object.entries(STROKES)[index % 3];
    const [left, top] = [0, 1].map(() => SIDE / 2 - 2 + 4 * random());
    const radius = 6 + 3 * random();
    const pixels = Array.from({ length: SIDE * SIDE }, (_, at) =>
      isStroke((at % SIDE) - left, Math.floor(at / SIDE) - top, radius) ? ink : paper,
    );
    return { input: { data: Uint8Array.from(pixels.flat()), width: SIDE, height: SIDE }, label };
  });
}
