// Which samples a share for validation takes.

import { layers, sequential } from 'wasmtrain';
import { TableModel } from 'wasmtrain/table';
import { ImageClassifier } from 'wasmtrain/vision';
import { colourExamples } from '../support/tiny-resnet.js';

const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

const kept = async (opening) => opened[opened.push(await opening) - 1];
const upTo = (length) => Array.from({ length }, (_, index) => index);

/** Each example has a row of weights to itself, which moves only if it is trained on. Gives those that are not. */
async function heldOut(examples, y, options) {
  const inputDim = Math.max(...examples) + 1;
  const outputDim = options.loss === 'binaryCrossEntropy' ? 1 : 4;
  const table = layers.embedding({ name: 'table', inputDim, outputDim });
  const model = await kept(sequential({ shape: [1], dtype: 'int32' }, [table, layers.flatten()], { seed: 1 }));
  const rows = async () => {
    const { data } = (await model.getWeights())['table.weight'];
    return upTo(inputDim).map((row) => String(data.subarray(row * outputDim, (row + 1) * outputDim)));
  };
  const before = await rows();
  const data = { x: examples.map((each) => [each]), y, sampleWeight: examples.map((_, place) => place + 1) };
  const { steps, history } = await model.fit(data, { loss: 'crossEntropy', batchSize: 1, ...options });
  expect(history).toHaveLength(1);
  const after = await rows();
  const held = upTo(inputDim).filter((row) => before[row] === after[row]);
  // If a copy of a trained example were held out, there would be fewer steps.
  expect(steps).toBe(examples.filter((each) => !held.includes(each)).length);
  return held;
}

describe.each([true, false])('with shuffle: %s', (shuffle) => {
  test.each([
    [2, 0.25, 5],
    [3, 0.25, 5],
    [2, 0.28, 5],
    [3, 0.01, 1],
  ])('%i copies of each example stay together, at a share of %f', async (copies, validation, count) => {
    const examples = upTo(20 * copies).map((place) => place % 20);
    const y = examples.map((each) => each % 2);
    expect(await heldOut(examples, y, { validation, shuffle })).toHaveLength(count);
  });

  test.each([
    ['indices', 'crossEntropy', (label) => label],
    ['distributions', 'crossEntropy', (label) => upTo(4).map((each) => Number(each === label))],
    ['two classes', 'binaryCrossEntropy', (label) => Number(label === 1)],
  ])('every label keeps an example, for %s', async (_, loss, encode) => {
    const examples = [...upTo(12), 11];
    const labels = [...Array(8).fill(0), 2, 2, 3, 1, 1];
    const held = await heldOut(examples, labels.map(encode), { loss, validation: 0.6, shuffle });
    expect(held).toHaveLength(8);
    expect(held).not.toContain(11);
    if (loss !== 'crossEntropy') return;
    expect(held).not.toContain(10);
    expect(held).not.toEqual(expect.arrayContaining([8, 9]));
  });
});

test('a share that can take nothing is refused', async () => {
  await expect(heldOut([0, 1, 0, 1], [0, 1, 0, 1], { validation: 0.5 })).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    message: expect.stringContaining('no label has two examples that differ'),
  });
});

test.each(['head', 'all'])("photos that were chosen twice are held out in pairs, for tune: '%s'", async (tune) => {
  const photos = await kept(ImageClassifier.create({ size: 8, seed: 1, threads: 1 }));
  const twice = [...colourExamples(10), ...colourExamples(10)];
  const options = { tune, validation: 0.25, batchSize: 1, epochs: 1 };
  expect((await photos.fit(twice, options)).steps).toBe(16);
  expect((await photos.fit(twice, options)).steps).toBe(16);
});

test("a table's rare labels are all learned", async () => {
  const rows = upTo(26).map((place) => ({
    town: `t${Math.max(place, 19)}`,
    noise: (place * 7) % 11,
    kind: `k${Math.max(place, 19)}`,
  }));
  const table = await kept(TableModel.create({ target: 'kind', seed: 1, threads: 1 }));
  await table.fit(rows, { validation: 0.5 });
  expect((await table.evaluate(rows.slice(20))).accuracy).toBe(1);
});
