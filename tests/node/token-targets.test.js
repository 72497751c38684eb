import { createModel, input, layers } from 'wasmtrain';
import { tensorsApart } from '../support/numbers.js';

const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

/** `ends` gives the outputs, from each token's features and the embedding layer. */
async function tagger(ends, words = 7) {
  const ids = input({ shape: [null] });
  const embedding = layers.embedding({ name: 'words', inputDim: words, outputDim: 4 });
  const mixed = layers.multiHeadAttention({ numHeads: 2, keyDim: 2, causal: true })(embedding(ids));
  const model = await createModel({ inputs: ids, outputs: ends(mixed, embedding) }, { seed: 1, threads: 1 });
  return opened[opened.push(model) - 1];
}
const dense = (units, name) => layers.dense({ units, name });
const x = [[1, 2, 3, 4], [5]];
const perToken = (value) => x.map((ids) => ids.map(value));

test.each([
  ['crossEntropy', perToken((id) => id % 2)],
  ['crossEntropy', perToken((id) => [id / 8, 1 - id / 8])],
  ['binaryCrossEntropy', perToken((id) => [id % 2, 1])],
  ['mse', perToken((id) => [id, -id])],
])('%s of padded sequences is the mean over their own tokens', async (loss, y) => {
  const model = await tagger(dense(2));
  const [long, short] = await Promise.all([0, 1].map((at) => model.evaluate({ x: [x[at]], y: [y[at]] }, { loss })));
  const both = await model.evaluate({ x, y }, { loss });
  for (const key of Object.keys(long)) expect(both[key]).toBeCloseTo((4 * long[key] + short[key]) / 5, 5);
  const weighted = await model.trainStep({ x, y, sampleWeight: [0.5, 3] }, { loss });
  expect(weighted.loss).toBeCloseTo((2 * long.loss + 3 * short.loss) / 5, 5);
});

test('a negative label counts as padding does, and some label must count', async () => {
  const [ragged, padded] = [await tagger(dense(3)), await tagger(dense(3))];
  const options = { loss: 'crossEntropy', optimizer: { type: 'sgd', learningRate: 1 } };
  await ragged.trainStep({ x, y: [[0, 1, 2, 0], [1]] }, options);
  const full = [x[0], [5, 6, 6, 6], [1, 1, 1, 1]];
  await padded.trainStep(
    {
      x: full,
      y: [
        [0, 1, 2, 0],
        [1, -1, -100, -1],
        [-1, -1, -1, -1],
      ],
    },
    options,
  );
  expect(tensorsApart(await padded.getWeights(), await ragged.getWeights(), 1e-6)).toEqual({});

  await expect(padded.fit({ x, y: perToken(() => -1) })).rejects.toThrow(/no token counts/);
  await expect(padded.fit({ x, y: perToken(() => 3) })).rejects.toThrow(/y\[0\] is 3 at position 0/);
  await expect(padded.fit({ x, y: perToken(() => 1), sampleWeight: [1, -1] })).rejects.toThrow(
    /sampleWeight\[1\] is -1/,
  );
});

test("with several outputs, each sample has its own tokens' mean", async () => {
  const model = await tagger((rows) => [dense(2, 'tag')(rows), dense(1, 'size')(rows)]);
  const [tag, size] = [perToken((id) => id % 2), perToken((id) => [id])];
  const options = { loss: { tag: 'crossEntropy', size: 'mae' } };
  const alone = [0, 1].map((at) => model.evaluate({ x: [x[at]], y: { tag: [tag[at]], size: [size[at]] } }, options));
  const [long, short] = await Promise.all(alone);
  expect((await model.evaluate({ x, y: { tag, size } }, options)).loss).toBeCloseTo((long.loss + short.loss) / 2, 5);
});

test('a large vocabulary trains the same in chunks, without holding its logits', async () => {
  const words = 20_000;
  const tied = (rows, embedding) => layers.tiedDense({ embedding })(rows);
  const chunked = await tagger(tied, words);
  const whole = await tagger((...given) => layers.rescale({ scale: 1 })(tied(...given)), words);
  const text = (length, shift) => Array.from({ length }, (_, place) => ((place + shift) * 331) % words);
  const data = { x: [text(60, 0), text(25, 9)], y: [text(60, 1), text(25, 10).fill(-1, 0, 5)] };
  const options = { loss: 'crossEntropy', optimizer: { type: 'sgd', learningRate: 1 } };
  expect((await chunked.trainStep(data, options)).loss).toBeCloseTo((await whole.trainStep(data, options)).loss, 4);
  expect(tensorsApart(await chunked.getWeights(), await whole.getWeights(), 1e-5)).toEqual({});

  const logitBytes = 2 * 60 * words * 4;
  expect((await whole.memory()).activationBytes).toBeGreaterThan(logitBytes);
  expect((await chunked.memory()).activationBytes).toBeLessThan(logitBytes / 4);
});

test('over a large vocabulary, nothing is computed for tokens after the last that counts', async () => {
  const model = await tagger((mixed) => layers.dense({ units: 4096, useBias: false })(mixed));
  // Any arithmetic on this word overflows, and NaN times a mask of 0 would still be NaN.
  const { 'words.weight': table } = await model.getWeights();
  await model.setWeights({ 'words.weight': { ...table, data: table.data.fill(3e38, 6 * 4) } });
  const lossOf = async (x, y) => (await model.evaluate({ x: [x], y: [y] }, { loss: 'crossEntropy' })).loss;
  expect(await lossOf([1, 2, 6, 6], [2, 3, -1, -1])).toBe(await lossOf([1, 2], [2, 3]));
});
