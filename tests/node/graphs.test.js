import { input, layers, ops } from 'wasmtrain';
import { randomTensor, seeded } from '../support/numbers.js';
import { build, clusters, expectFailure, expectValues, load, stack } from '../support/small-models.js';

const SGD = { type: 'sgd', learningRate: 0.125 };
const unit = (name) => layers.dense({ name, units: 1, useBias: false, kernelInitializer: 'ones' });

test('a layer applied twice has one set of weights, which gets both gradients', async () => {
  const [a, b] = [input({ name: 'a', shape: [1] }), input({ name: 'b', shape: [1] })];
  const shared = unit('shared');
  const model = await build([a, b], ops.add(shared(a), shared(b)));
  expect(await model.trainStep({ x: { a: [1], b: [2] }, y: [0] }, { loss: 'mse', optimizer: SGD })).toEqual({
    loss: 9,
  });
  expect(await model.getWeights()).toEqual({
    'shared.weight': { data: Float32Array.of(1 - 0.125 * 2 * 3 * 3), shape: [1, 1] },
  });
});

test('a shared layer refuses inputs of different sizes', () => {
  const [a, b] = [input({ shape: [2] }), input({ shape: [3] })];
  const shared = unit('shared');
  return expectFailure(() => build([a, b], [shared(a), shared(b)]), 'INVALID_ARGUMENT', /"shared".*\[1, 2\].*\[3\]/);
});

test('two models of the same layers have weights of their own', async () => {
  const list = [unit('only')];
  const [first, second] = [await stack([1], list), await stack([2], list)];
  await first.setWeights({ 'only.weight': { data: [5], shape: [1, 1] } });
  expectValues(await second.predict([[1, 2]]), [3]);
});

describe('several outputs', () => {
  function twoHeads() {
    const x = input({ shape: [1] });
    return build(x, [unit('size')(x), layers.dense({ name: 'kind', units: 2, biasInitializer: 'zeros' })(x)]);
  }
  const data = { x: [0], y: { size: [3], kind: [0] } };
  const loss = { size: 'mse', kind: 'crossEntropy' };

  test('are predicted by the names of their layers', async () => {
    const { size, kind } = await (await twoHeads()).predict([1, 2, 3]);
    expect(size).toEqual({ data: Float32Array.of(1, 2, 3), shape: [3, 1] });
    expect(kind.shape).toEqual([3, 2]);
  });

  test('have losses that are weighted and summed', async () => {
    const metrics = await (await twoHeads()).evaluate(data, { loss, lossWeights: { size: 0.5 } });
    expect(metrics).toEqual({ loss: expect.closeTo(4.5 + Math.LN2, 5), accuracy: 1 });
  });

  test('need no target where they have no loss', async () => {
    const model = await twoHeads();
    const before = await model.getWeights();
    await model.fit({ x: [1], y: { size: [3] } }, { loss: { size: 'mse' }, optimizer: 'adamw' });
    const after = await model.getWeights();
    expect(after['kind.weight']).toEqual(before['kind.weight']);
    expect(after['size.weight']).not.toEqual(before['size.weight']);
  });

  test('are named in errors', async () => {
    const model = await twoHeads();
    const refuses = (given, options, message) =>
      expectFailure(() => model.fit({ ...data, ...given }, { loss, ...options }), 'INVALID_ARGUMENT', message);
    await refuses({ y: [3] }, {}, /y must be an object with the keys "size", "kind"/);
    await refuses({ y: { size: [3] } }, {}, /y lacks "kind"/);
    await refuses({ y: { size: [3], kind: [2] } }, {}, /y.kind\[0\] is 2.*"kind" has 2 units/);
    await refuses({}, { loss: { sise: 'mse' } }, /"size", "kind".*"sise"/);
  });
});

test('one input and one output may go by name or without', async () => {
  const x = input({ shape: [1] });
  const model = await build({ x }, { twice: ops.mul(x, 2) });
  const expected = { data: Float32Array.of(4), shape: [1, 1] };
  expect(await model.predict({ x: [2] })).toEqual(expected);
  expect(await (await load(await model.save())).predict([2])).toEqual(expected);
});

test.each([
  [(a, b) => build(a, ops.add(a, b)), /"b" is used, but is not one of the model's inputs/],
  [(a) => build(ops.exp(a), a), /must come from input\(\)/],
  [(a) => build(a, []), /at least one/],
  [(a) => build(a, ops.weight({ name: 'w', shape: [1] })), /"w" must be real numbers that come from an input/],
  [(a, b) => build({ a, b, again: a }, a), /"a" and "again" are the same input/],
  [(a) => build({ '@weight': a }, a), /"@weight"/],
  [(a) => build([a, input({ name: 'a', shape: [1] })], a), /Two inputs are called "a"/],
])('%s is refused', (action, message) => {
  const [a, b] = [input({ name: 'a', shape: [1] }), input({ name: 'b', shape: [1] })];
  return expectFailure(() => action(a, b), 'INVALID_ARGUMENT', message);
});

describe('a custom loss', () => {
  test('is traced once, and trains as the built-in one does', async () => {
    const data = { x: clusters(20).x, y: randomTensor(seeded(2), [20, 2]) };
    let traces = 0;
    const custom = (output, target) => (traces++, ops.mean(ops.square(ops.sub(output, target))));
    const [ours, theirs] = await Promise.all(
      [custom, 'mse'].map(async (loss) => {
        const model = await stack([4], [layers.dense({ units: 2 })]);
        await model.fit(data, { loss, epochs: 3, batchSize: 8, validation: data });
        return model.getWeights();
      }),
    );
    expect(traces).toBe(1);
    expect(ours).toEqual(theirs);
  });

  test('may take targets of another shape than the output', async () => {
    const model = await stack([2], [layers.dense({ units: 2, kernelInitializer: 'ones', useBias: false })]);
    const loss = (output, target) => ops.mul(ops.sum(output), target);
    expect(await model.evaluate({ x: [1, 2, 3, 4], y: [1, -1] }, { loss })).toEqual({ loss: (6 - 14) / 2 });
  });

  test('may penalize a weight of the model', async () => {
    const x = input({ shape: [2] });
    const gain = ops.weight({ name: 'gain', shape: [2], initializer: 'ones' });
    const model = await build(x, ops.mul(x, gain));
    const loss = (output) => ops.add(ops.sum(output), ops.sum(ops.square(gain)));
    expect(await model.trainStep({ x: [0, 0, 0, 0], y: [0, 0] }, { loss, optimizer: SGD })).toEqual({ loss: 2 });
    expectValues((await model.getWeights()).gain, [0.75, 0.75]);
  });

  test("may use the model's inner tensors, as that of a variational autoencoder does", async () => {
    const x = input({ shape: [4] });
    const hidden = layers.dense({ units: 16, activation: 'tanh' })(x);
    const [mean, logVariance] = [layers.dense({ units: 2 })(hidden), layers.dense({ units: 2 })(hidden)];
    const code = ops.add(mean, ops.mul(ops.exp(ops.mul(logVariance, 0.5)), ops.randomNormal(mean)));
    const model = await build(x, { decoded: layers.dense({ units: 4 })(code), mean, logVariance });
    const spread = ops.sub(ops.add(ops.square(mean), ops.exp(logVariance)), ops.add(logVariance, 1));
    const divergence = ops.mul(ops.sum(spread), 0.5);
    const loss = (output, target) => ops.add(ops.sum(ops.square(ops.sub(output, target))), ops.mul(divergence, 0.1));

    const { x: samples } = clusters(96);
    const options = { loss: { decoded: loss }, epochs: 60, optimizer: { learningRate: 0.01 } };
    const { history } = await model.fit({ x: samples, y: samples }, options);
    expect(history.at(-1).loss).toBeLessThan(history[0].loss / 3);

    const first = samples.slice(0, 4);
    const inner = await model.predict(first);
    const terms = inner.logVariance.data.map((log, axis) => inner.mean.data[axis] ** 2 + Math.exp(log) - log - 1);
    const measured = await model.evaluate({ x: first, y: first }, { loss: { decoded: () => divergence } });
    expect(measured.loss).toBeCloseTo((terms[0] + terms[1]) / 2, 4);
  });

  test.each([
    [() => 3, /result of the loss function must be a tensor/],
    [(output) => layers.dense({ units: 1 })(output), /loss uses the weight "dense_1.weight".*not one of the model's/],
    [(output) => unit('only')(output), /"only.weight"/],
    [(output) => ops.mul(output, input({ name: 'other', shape: [1] })), /"other" is used/],
    [(output, target) => ops.square(target), /nothing to train/],
  ])('%s is refused', async (loss, message) => {
    const model = await stack([1], [unit('only')]);
    await expectFailure(() => model.fit({ x: [1], y: [1] }, { loss }), 'INVALID_ARGUMENT', message);
  });
});

describe('a final softmax or sigmoid is folded into the loss', () => {
  const dense = (activation) => layers.dense({ name: 'head', units: 4, activation });
  const square = () => layers.reshape({ targetShape: [2, 2] });
  const transpose = () => layers.permute({ dims: [2, 1] });
  const column = () => layers.reshape({ targetShape: [1, 4] });
  const { x } = clusters(2);
  const bits = [0, 1, 1, 0, 1, 1, 0, 0];

  test.each([
    ['softmax', 'crossEntropy', [3, 1], []],
    ['softmax', 'crossEntropy', [3, 1], [column(), layers.flatten()]],
    ['sigmoid', 'binaryCrossEntropy', bits, []],
    ['sigmoid', 'binaryCrossEntropy', bits, [square(), transpose()]],
  ])('%s with %s, case %#', async (activation, loss, y, after) => {
    const [folded, plain] = [await stack([4], [dense(activation), ...after]), await stack([4], [dense(), ...after])];
    expect(await folded.fit({ x, y }, { loss })).toEqual(await plain.fit({ x, y }, { loss }));
    expect(await folded.getWeights()).toEqual(await plain.getWeights());
    expect(Math.min(...(await folded.predict(x)).data)).toBeGreaterThan(0);
  });

  test('unless it is the wrong one', async () => {
    const model = await stack([4], [dense('sigmoid')]);
    const fit = () => model.fit({ x, y: [0, 1] }, { loss: 'crossEntropy' });
    await expectFailure(fit, 'INVALID_ARGUMENT', /sigmoid, which goes with binaryCrossEntropy/);
  });
});
