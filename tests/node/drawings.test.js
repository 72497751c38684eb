import { ImageClassifier } from 'wasmtrain/vision';
import { drawings } from '../support/drawings.js';

const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

const kept = async (opening) => opened[opened.push(await opening) - 1];
const create = () => kept(ImageClassifier.create({ size: 16, seed: 1, threads: 1 }));

test('white drawings on a transparent background are learned, and known again after a load', async () => {
  const white = [255, 255, 255, 255];
  const shapes = await create();
  await shapes.fit(drawings(48, white), { epochs: 30 });
  const fresh = drawings(30, white, 2);
  expect((await shapes.evaluate(fresh)).accuracy).toBeGreaterThan(0.9);
  const copy = await kept(ImageClassifier.load(await shapes.save()));
  expect(await copy.predict(fresh[0].input)).toEqual(await shapes.predict(fresh[0].input));
});

test.each([
  ['black', [0, 0, 0], 255],
  ['grey', [128, 128, 128], 255],
  ['yellow', [255, 255, 0], 255],
  ['light grey', [220, 220, 220], 0],
  ['white', [255, 255, 255], 0],
  ['white, in two channels', [255], 0],
])('%s lies over a shade that shows it', async (_, ink, shade) => {
  const shapes = await create();
  const [drawn] = drawings(1, [...ink, 255]);
  const [opaque] = drawings(1, ink, 1, Array(ink.length).fill(shade));
  expect(await shapes.embed(drawn.input)).toEqual(await shapes.embed(opaque.input));
});

test('every stroke of a drawing in white, black and grey shows', async () => {
  const shapes = await create();
  const levels = [255, 0, 128];
  const strokes = (paper, pixelOf) => {
    const pixels = Array.from({ length: 24 * 24 }, (_, at) => (at % 8 === 4 ? pixelOf(levels[(at % 24) >> 3]) : paper));
    return { data: Uint8Array.from(pixels.flat()), width: 24, height: 24 };
  };
  const seen = await shapes.embed(strokes([0, 0], (level) => [level, 255]));
  expect(seen).toEqual(await shapes.embed(strokes([64], (level) => [level])));
});
