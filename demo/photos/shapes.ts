// The sample: shapes in random colours, sizes and angles. A run only resumes on the same data, so they are seeded, and
// computed pixel by pixel, since browsers may add noise to what is read from a canvas.

import { delay } from '../shell/dom.js';
import { seededRandom, type Random } from '../shell/random.js';
import type { Picture } from './picture.js';

const SIDE = 64;
const PICTURES_PER_SHAPE = 150;

/** How far a point is outside a shape, both in units of the shape's radius. Negative inside. */
type Distance = (radius: number, angle: number) => number;

/** A shape with `points` corners on the unit circle, and between them corners at the radius `inner`. */
function pointed(points: number, inner = Math.cos(Math.PI / points)): Distance {
  const wedge = Math.PI / points;
  const normal = Math.atan2(1 - inner * Math.cos(wedge), inner * Math.sin(wedge));
  return (radius, angle) => {
    const fromCorner = Math.abs((angle % (2 * wedge)) - wedge);
    return radius * Math.cos(fromCorner - normal) - Math.cos(normal);
  };
}

const SHAPES: Record<string, Distance> = {
  circle: (radius) => radius - 0.8,
  square: pointed(4),
  triangle: pointed(3),
  star: pointed(5, 0.42),
};

function draw(distance: Distance, random: Random): ImageData {
  const size = SIDE * random(0.3, 0.42);
  const centreX = random(size, SIDE - size);
  const centreY = random(size, SIDE - size);
  const turn = random(Math.PI, 3 * Math.PI);
  const colour = (least: number, most: number) => [0, 1, 2].map(() => random(least, most));
  const paper = colour(205, 255);
  const ink = colour(10, 190);

  const image = new ImageData(SIDE, SIDE);
  for (let pixel = 0; pixel < SIDE * SIDE; pixel++) {
    const x = (pixel % SIDE) - centreX;
    const y = Math.floor(pixel / SIDE) - centreY;
    const outside = size * distance(Math.sqrt(x * x + y * y) / size, Math.atan2(y, x) + turn);
    const cover = Math.min(1, Math.max(0, 0.5 - outside));
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * pixel + channel] = paper[channel] + cover * (ink[channel] - paper[channel]);
    }
    image.data[4 * pixel + 3] = 255;
  }
  return image;
}

async function drawShapes(): Promise<Picture[]> {
  const random = seededRandom(2024);
  const pictures: Picture[] = [];
  for (let number = 1; number <= PICTURES_PER_SHAPE; number++) {
    for (const [label, distance] of Object.entries(SHAPES)) {
      pictures.push({ label, name: `${label} ${number}`, input: draw(distance, random) });
    }
    // Lets the page breathe.
    if (number % 5 === 0) await delay(0);
  }
  return pictures;
}

let drawn: Promise<Picture[]> | undefined;

export function shapes(): Promise<Picture[]> {
  return (drawn ??= drawShapes());
}
