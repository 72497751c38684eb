// Every kind of photo must give the features of the pixels that a person sees in it.

import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';
import { launchBrowser } from '../support/browser.js';
import { startServer } from '../support/server.js';
import { tinyResNetFiles } from '../support/tiny-resnet.js';

let folder, server, browser, page;

function greyPng(width, height, level) {
  const word = (value) => Buffer.from(new Uint32Array([value]).buffer).reverse();
  const chunk = (body) => [word(body.length - 4), body, word(crc32(body))];
  const header = Buffer.concat([Buffer.from('IHDR'), word(width), word(height), Buffer.from([8, 0, 0, 0, 0])]);
  const rows = Buffer.alloc((width + 1) * height).map((_, at) => (at % (width + 1) ? level : 0));
  const bodies = [header, Buffer.concat([Buffer.from('IDAT'), deflateSync(rows)]), Buffer.from('IEND')];
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), ...bodies.flatMap(chunk)]);
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'wasmtrain-photos-'));
  const files = { ...tinyResNetFiles(), 'grey.png': greyPng(30, 20, 70) };
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
  server = await startServer({ mounts: { '/tiny': folder } });
  browser = await launchBrowser();
  page = await browser.open(server.url);
  await page.evaluate(async () => {
    const vision = await import('wasmtrain/vision');
    const photos = await vision.ImageClassifier.fromPretrained('/tiny');
    /** Upright stripes, by default without colour, whose edges JPEG and WebP would blur. */
    function stripes(width, height, colours = ['black', 'white']) {
      const canvas = Object.assign(document.createElement('canvas'), { width, height });
      const context = canvas.getContext('2d');
      colours.forEach((colour, index) => {
        context.fillStyle = colour;
        context.fillRect((index * width) / colours.length, 0, width / colours.length, height);
      });
      return canvas;
    }
    async function distance(a, b, classifier = photos) {
      const [first, second] = await classifier.embed([a, b]);
      return Math.hypot(...first.map((value, index) => value - second[index])) / Math.hypot(...second);
    }
    const encode = (canvas, type) => new Promise((resolve) => canvas.toBlob(resolve, type, 0.95));
    const failureOf = (call) => call.catch(({ code, message }) => `${code}: ${message}`);
    Object.assign(globalThis, { vision, photos, stripes, distance, encode, failureOf });
  });
});

afterAll(async () => {
  await browser?.close();
  await server?.close();
  await rm(folder, { recursive: true });
});

/* global vision, photos, stripes, distance, encode, failureOf */

const LOSSY = 0.05;

test('takes files, URLs, images, bitmaps and pixels', async () => {
  const { exact, lossy, other } = await page.evaluate(async () => {
    const canvas = stripes(96, 64);
    const png = await encode(canvas, 'image/png');
    const image = Object.assign(new Image(), { src: URL.createObjectURL(png) });
    const pixels = canvas.getContext('2d').getImageData(0, 0, 96, 64);
    const toAll = (inputs) => Promise.all(inputs.map((input) => distance(input, canvas)));
    return {
      exact: await toAll([image, png, image.src, await createImageBitmap(canvas), pixels]),
      lossy: await toAll([await encode(canvas, 'image/jpeg'), await encode(canvas, 'image/webp')]),
      other: await distance(stripes(96, 64, ['white', 'black']), canvas),
    };
  });
  expect(exact).toEqual([0, 0, 0, 0, 0]);
  expect(Math.max(...lossy)).toBeLessThan(LOSSY);
  expect(other).toBeGreaterThan(2 * LOSSY);
});

test.each([
  ['black', 'white'],
  ['grey', 'white'],
  ['white', 'black'],
  ['#eee', 'black'],
])('a drawing in %s on a transparent canvas or PNG is seen over %s', async (ink, backdrop) => {
  const measure = async (colours) => {
    const [drawing, seen] = [stripes(64, 64, [colours[0], 'transparent']), stripes(64, 64, colours)];
    return [await distance(drawing, seen), await distance(await encode(drawing, 'image/png'), seen)];
  };
  expect(await page.evaluate(measure, [ink, backdrop])).toEqual([0, 0]);
});

test('reads grey and transparent photos, of any size', async () => {
  const distances = await page.evaluate(async () => ({
    grey: await distance('/tiny/grey.png', stripes(30, 20, ['rgb(70 70 70)'])),
    transparent: await distance(
      await encode(stripes(64, 64, ['red', 'transparent']), 'image/png'),
      stripes(64, 64, ['red', 'white']),
    ),
    onePixel: await distance(stripes(1, 1, ['green']), stripes(64, 64, ['green'])),
    sliver: await distance(stripes(20000, 2, ['green']), stripes(64, 64, ['green'])),
    huge: await distance(await encode(stripes(6000, 4000), 'image/jpeg'), stripes(600, 400)),
  }));
  expect(distances).toMatchObject({ grey: 0, transparent: 0, onePixel: 0, sliver: 0 });
  expect(distances.huge).toBeLessThan(LOSSY);
});

test('turns a photo by its EXIF orientation', async () => {
  const { turned, stored } = await page.evaluate(async () => {
    const canvas = stripes(96, 64);
    const jpeg = await encode(canvas, 'image/jpeg');
    // An APP1 segment whose one tag says "turn clockwise".
    const hex = 'ffe10022457869660000' + '4d4d002a00000008' + '0001' + '011200030000000100060000' + '00000000';
    const segment = Uint8Array.from(hex.match(/../g), (byte) => parseInt(byte, 16));
    const photo = new Blob([jpeg.slice(0, 2), segment, jpeg.slice(2)]);
    const upright = new OffscreenCanvas(64, 96);
    const context = upright.getContext('2d');
    context.setTransform(0, 1, -1, 0, 64, 0);
    context.drawImage(canvas, 0, 0);
    return { turned: await distance(photo, upright), stored: await distance(photo, canvas) };
  });
  expect(turned).toBeLessThan(LOSSY);
  expect(stored).toBeGreaterThan(2 * LOSSY);
});

test('keepEdges sees the ends of a wide photo', async () => {
  const { cropped, whole } = await page.evaluate(async () => {
    const pair = ['red', 'blue'].map((end) => stripes(300, 50, [end, 'green', end]));
    const keeping = await vision.ImageClassifier.fromPretrained('/tiny', { keepEdges: true });
    return { cropped: await distance(...pair), whole: await distance(...pair, keeping) };
  });
  expect(cropped).toBe(0);
  expect(whole).toBeGreaterThan(LOSSY);
});

test('predicts on a video, but trains only on its stills', async () => {
  const result = await page.evaluate(async () => {
    const canvas = stripes(64, 48);
    const video = Object.assign(document.createElement('video'), { muted: true });
    const early = await failureOf((async () => vision.capture(video))());
    video.srcObject = canvas.captureStream();
    await video.play();
    return {
      early,
      apart: Math.max(await distance(video, canvas), await distance(vision.capture(video), canvas)),
      refusal: await failureOf(photos.fit([{ input: video, label: 'a' }])),
    };
  });
  expect(result.early).toMatch(/no frame yet/);
  expect(result.apart).toBeLessThan(LOSSY);
  expect(result.refusal).toMatch(/^INVALID_ARGUMENT: examples\[0\].*capture\(video\)/);
});

test.each(['head', 'all'])("names a photo that tune: '%s' cannot decode, and loses nothing", async (tune) => {
  const result = await page.evaluate(async (tune) => {
    const classifier = await vision.ImageClassifier.fromPretrained('/tiny');
    const good = ['red', 'blue'].map((label) => ({ input: stripes(40, 40, [label]), label }));
    const before = await classifier.predict(good[0].input);
    const failure = await failureOf(
      classifier.fit([...good, { input: new File(['words'], 'notes.jpg'), label: 'red' }], { tune }),
    );
    const after = await classifier.predict(good[0].input);
    return { failure, before, after, steps: (await classifier.fit(good, { tune, maxSteps: 2 })).steps };
  }, tune);
  expect(result.failure).toMatch(/^BAD_FILE: examples\[2\].input \("notes.jpg"\) could not be decoded/);
  expect(result.after).toEqual(result.before);
  expect(result.steps).toBe(2);
});
