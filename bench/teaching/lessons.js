// What is taught in two fits, by name. tests/support/teaching.js says what lessons are.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { readCsv, TableModel } from 'wasmtrain/table';
import { ImageClassifier } from 'wasmtrain/vision';
import { intentLessons } from '../../tests/support/banking77.js';
import { FLOWERS, listFlowers } from '../../tests/support/flowers.js';
import { fetchModel } from '../../tests/support/hub.js';
import { DATA, FASHION_MNIST, PYTHON } from '../../tests/support/paths.js';
import { firstFile, someOf } from '../../tests/support/teaching.js';

const SIDE = 256;
const DECODE = `
import sys
from PIL import Image, ImageOps
for path in sys.argv[1:]:
    sys.stdout.buffer.write(ImageOps.fit(Image.open(path).convert("RGB"), (${SIDE}, ${SIDE})).tobytes())`;

/** Square pictures that lie end to end in `bytes`. */
function examplesIn(bytes, labels, side, channels) {
  const size = side * side * channels;
  return labels.map((label, index) => {
    const data = bytes.subarray(index * size, (index + 1) * size);
    return { input: { data, width: side, height: side, channels }, label };
  });
}

/** Node has no JPEG decoder, so Pillow stands in. */
function decoded(photos) {
  const paths = photos.map(({ path }) => join(FLOWERS, path));
  const bytes = execFileSync(PYTHON, ['-c', DECODE, ...paths], { maxBuffer: Infinity });
  const labels = photos.map(({ label }) => label);
  return examplesIn(bytes, labels, SIDE, 3);
}

async function flowerLessons(options) {
  const folder = await fetchModel('timm/mobilenetv3_small_100.lamb_in1k');
  const part = (...labels) => ({
    train: decoded(someOf(listFlowers('train'), labels, 20)),
    test: decoded(someOf(listFlowers('test'), labels)),
  });
  return {
    open: () => ImageClassifier.fromPretrained(folder, { seed: 1 }),
    load: (file) => ImageClassifier.load(file),
    old: part('daisy', 'roses', 'sunflowers'),
    added: part('dandelion', 'tulips'),
    options,
  };
}

function clothesLessons() {
  const read = (name, header) =>
    gunzipSync(readFileSync(join(FASHION_MNIST, `t10k-${name}-ubyte.gz`))).subarray(header);
  const all = examplesIn(read('images-idx3', 16), Array.from(read('labels-idx1', 8), String), 28, 1);
  const part = (...labels) => ({ train: someOf(all, labels, 30), test: someOf(all.slice(2000), labels, 80) });
  return {
    open: () => ImageClassifier.create({ size: 28, seed: 1 }),
    load: (file) => ImageClassifier.load(file),
    old: part('0', '1', '7', '4'),
    added: part('8', '9'),
  };
}

async function tableLessons(file, target, added) {
  const { rows } = await readCsv(readFileSync(join(DATA, file)));
  const part = (isAdded) => ({
    train: rows.filter((row, index) => (row[target] === added) === isAdded && index % 5 !== 4),
    test: rows.filter((row, index) => (row[target] === added) === isAdded && index % 5 === 4),
  });
  return {
    open: () => TableModel.create({ target, task: 'classification', seed: 1, threads: 1 }),
    load: (bytes) => TableModel.load(bytes, { threads: 1 }),
    old: part(false),
    added: part(true),
  };
}

export const LESSONS = {
  'intents-head': () => intentLessons(),
  'intents-lora': () => intentLessons({ tune: 'lora' }),
  'intents-all': () => intentLessons({ tune: 'all' }),
  'flowers-head': () => flowerLessons(),
  'flowers-lora': () => flowerLessons({ tune: 'lora' }),
  'flowers-all': () => flowerLessons({ tune: 'all' }),
  clothes: clothesLessons,
  penguins: () => tableLessons('penguins/penguins.csv', 'species', 'Chinstrap'),
  wine: () => tableLessons('wine-quality/winequality-red.csv', 'quality', 7),
};

/** For another commit to call. */
export default async (name) => firstFile(await LESSONS[name]());
