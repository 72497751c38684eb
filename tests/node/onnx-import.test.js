import { join } from 'node:path';
import { layers, loadModel, ops } from 'wasmtrain';
import 'wasmtrain/onnx';
import { useFolders, writeFiles } from '../support/folders.js';
import { largestGap, randomTensor, seeded } from '../support/numbers.js';
import { ids, ints, onnxFile, opCounts, scalar } from '../support/onnx-files.js';
import { convolutional, encoder } from '../support/onnx-networks.js';

const newFolder = useFolders();
const models = [];
afterEach(() => Promise.all(models.splice(0).map((model) => model.dispose())));

async function open(source, options) {
  models.push(await loadModel(source, { threads: 1, seed: 1, ...options }));
  return models.at(-1);
}

const load = (network, options) => open(onnxFile(network), options);
const refusal = (code, text) => ({ code, message: expect.stringContaining(text) });
const plain = ({ data, shape }) => ({ data: [...data], shape });

const x = randomTensor(seeded(2), [5, 2, 3, 4]);
const texts = {
  ids: [
    [1, 4, 2],
    [3, 0, 0],
  ],
  mask: [
    [1, 1, 1],
    [1, 0, 0],
  ],
};

describe('weights', () => {
  test('are the initializers that hold more than a scalar or a setting, under their own names', async () => {
    const expected = convolutional().initializers;
    for (const name of ['scales', 'pads', 'flat', 'half']) delete expected[name];
    const weights = await (await load(convolutional())).getWeights();
    expect(Object.keys(weights).sort()).toEqual(Object.keys(expected).sort());
    for (const [name, tensor] of Object.entries(expected)) expect(plain(weights[name])).toEqual(plain(tensor));
  });

  test("that PyTorch's older exporter stored once train apart", async () => {
    const model = await load({
      inputs: { x: ['batch', 2] },
      initializers: { a: { data: Float32Array.of(1, 1), shape: [2] } },
      nodes: [
        ['Identity', ['a'], 'b', {}, 'Identity_7'],
        ['Mul', ['x', 'a'], 'scaled'],
        ['Add', ['scaled', 'b'], 'y'],
      ],
    });
    expect(Object.keys(await model.getWeights())).toEqual(['a', 'b']);
  });

  test('and the graph survive save and load', async () => {
    const model = await load(encoder());
    expect(await (await open(await model.save())).predict(texts)).toEqual(await model.predict(texts));
  });
});

describe('the graph', () => {
  test('changes the layout only at the ends, and fuses Resize and Pad into the convolution', async () => {
    const model = await load(convolutional());
    const { layers: rows } = await model.summary();
    expect(rows.flatMap(({ fused }) => fused)).toEqual(
      expect.arrayContaining(['resize', 'pad'].map((op) => ({ op, into: 'mixed' }))),
    );
    expect(rows.filter(({ ops: all }) => all.includes('permute')).map(({ name }) => name)).toEqual(['large', 'row']);
  });

  test('has spelled-out attention as one op, which gives what the pieces do', async () => {
    const whole = await load(encoder());
    const coarse = { embedding: 1, positionEmbedding: 1, dense: 1, attention: 1, layerNorm: 1, mean: 1 };
    expect(await opCounts(whole)).toEqual(coarse);

    const network = encoder();
    network.nodes.find(([op]) => op === 'Softmax')[2] = 'soft';
    network.nodes.push(['Relu', ['soft'], 'shares']);
    const pieces = await load(network);
    expect(await opCounts(pieces)).not.toHaveProperty('attention');
    expect(largestGap(await whole.predict(texts), await pieces.predict(texts))).toBeLessThan(1e-5);
  });

  test('keeps attention in pieces if its mask hides more than the zeros', async () => {
    const network = encoder();
    network.initializers.kept = ints(1);
    network.nodes.find(([op]) => op === 'Cast')[1] = ['isKept'];
    network.nodes.push(['Equal', ['wide', 'kept'], 'isKept']);
    const model = await load(network);
    const withTwos = {
      ...texts,
      mask: [
        [1, 1, 1],
        [1, 2, 2],
      ],
    };
    expect(await model.predict(withTwos)).toEqual(await model.predict(texts));
  });

  test('checks ids against their table', async () => {
    const predicting = (await load(encoder())).predict({ ids: [[5]], mask: [[1]] });
    await expect(predicting).rejects.toMatchObject(refusal('INVALID_ARGUMENT', 'ids run from 0 to 4'));
  });

  test('may both look up ids and compute with them', async () => {
    const model = await load({
      inputs: { ids: ids('batch', 'length') },
      initializers: { table: { data: Float32Array.of(10, 20, 30), shape: [3] } },
      nodes: [
        ['Gather', ['table', 'ids'], 'found'],
        ['Cast', ['ids'], 'real', { to: 1 }],
        ['Add', ['found', 'real'], 'y'],
      ],
    });
    expect(plain(await model.predict([[2, 0]]))).toEqual({ data: [32, 10], shape: [1, 2] });
  });

  test('lets nothing through from the side that Where does not choose', async () => {
    const model = await load({
      inputs: { x: ['batch', 3] },
      initializers: { zero: scalar(0), floor: scalar(-Infinity) },
      nodes: [
        ['Greater', ['x', 'zero'], 'fits'],
        ['Log', ['x'], 'log'],
        ['Where', ['fits', 'log', 'floor'], 'y'],
      ],
    });
    expect([...(await (await open(await model.save())).predict([[1, 0, -1]])).data]).toEqual([0, -Infinity, -Infinity]);
  });
});

describe('the batch', () => {
  test.each([1, 2])('may have any size, though the file was exported for %d', async (size) => {
    const expected = await (await load(convolutional())).predict(x);
    expect(await (await load(convolutional(size))).predict(x)).toEqual(expected);
  });

  const across = (batch) => ({
    inputs: { x: [batch, 2] },
    nodes: [
      ['Transpose', ['x'], 'turned'],
      ['MatMul', ['x', 'turned'], 'y'],
    ],
  });

  test('cannot be worked across while it is open', async () => {
    await expect(load(across('batch'))).rejects.toMatchObject(refusal('UNSUPPORTED', 'across the samples'));
  });

  test('is part of one sample in a file that fixes it and works across it', async () => {
    const model = await load(across(2));
    const rows = [
      [1, 2],
      [3, 4],
    ];
    expect(plain(await model.predict(rows))).toEqual({ data: [5, 11, 11, 25], shape: [2, 2] });
    expect((await model.predict([rows, rows, rows])).shape).toEqual([3, 2, 2]);
  });

  test('and a length are the only open sizes, and inputShapes fixes others', async () => {
    const network = { ...convolutional(), inputs: { x: ['batch', 2, 'height', 'width'] } };
    await expect(load(network)).rejects.toMatchObject(refusal('UNSUPPORTED', 'inputShapes'));
    expect((await (await load(network, { inputShapes: { x: [2, 3, 4] } })).predict(x)).shape).toEqual([5, 3]);
    await expect(load(network, { inputShapes: { z: [1] } })).rejects.toMatchObject(refusal('INVALID_ARGUMENT', '"x"'));
  });
});

describe('a cut', () => {
  test("gives the named tensors in the file's layout, without the weights after them", async () => {
    const model = await load(convolutional(), { cutAt: ['features', 'row'] });
    const { features, row } = await model.predict(x);
    expect(plain(features)).toEqual({ data: [...row.data], shape: [5, 4, 3, 4] });
    expect(await model.getWeights()).not.toHaveProperty(['fc.weight']);
  });

  test('takes a new head, which trains while the rest stays frozen', async () => {
    const head = [layers.globalAveragePool2d(), layers.dense({ name: 'head', units: 2 })];
    const model = await load(convolutional(), { cutAt: 'features', head });
    await model.setTrainable((name) => name.startsWith('head.'));
    const before = await model.getWeights();
    expect(before['head.weight'].shape).toEqual([2, 4]);
    const options = { loss: 'crossEntropy', epochs: 20, optimizer: { type: 'adam', learningRate: 0.05 } };
    const { history } = await model.fit({ x, y: [0, 1, 0, 1, 1] }, options);
    expect(history.at(-1).loss).toBeLessThan(history[0].loss);
    const after = Object.entries(await model.getWeights());
    const moved = after.filter(([name, tensor]) => largestGap(tensor, before[name]) > 0).map(([name]) => name);
    expect(moved).toEqual(['head.weight', 'head.bias']);
  });

  test('takes a function as its head, and drops the inputs that it does not need', async () => {
    const model = await load(encoder(), { cutAt: 'tokens', head: (tokens) => ops.mean(tokens, 1) });
    expect((await model.predict(texts.ids)).shape).toEqual([2, 4]);
  });

  test('names tensors that the file does have', async () => {
    const loading = load(convolutional(), { cutAt: 'Feat' });
    await expect(loading).rejects.toMatchObject(refusal('INVALID_ARGUMENT', '"features"'));
  });

  test('is for ONNX files alone', async () => {
    const saved = await (await load(encoder())).save();
    await expect(open(saved, { cutAt: 'rows' })).rejects.toMatchObject(refusal('INVALID_ARGUMENT', 'cutAt'));
  });
});

describe('what we lack', () => {
  const nodes = [
    ['Relu', ['x'], 'a'],
    ['LSTM', ['a'], 'b'],
    ['If', ['b'], 'c'],
    ['com.microsoft.Gelu', ['c'], 'd'],
    ['QuantizeLinear', ['d'], 'e'],
    ['LSTM', ['e'], 'y'],
  ];
  const inputs = { x: ['batch', 2] };

  test('is listed in one error, and may be cut off', async () => {
    const all = 'If, LSTM, QuantizeLinear, com.microsoft.Gelu.';
    await expect(load({ inputs, nodes })).rejects.toMatchObject(refusal('UNSUPPORTED', all));
    expect([...(await (await load({ inputs, nodes }, { cutAt: 'a' })).predict([[-1, 2]])).data]).toEqual([0, 2]);
  });

  test.each([
    ['an attribute', { inputs, nodes: [['Relu', ['x'], 'y', { leak: 0.5 }]] }, '"leak"'],
    ['float16', { inputs: { x: { shape: ['batch', 2], type: 10 } }, nodes: [['Relu', ['x'], 'y']] }, 'float16'],
  ])('is named if it is %s', async (_, network, text) => {
    await expect(load(network)).rejects.toMatchObject(refusal('UNSUPPORTED', text));
  });
});

describe('external data', () => {
  function split(location, offset = 4) {
    const network = convolutional();
    const { data, shape } = network.initializers['fc.weight'];
    network.initializers['fc.weight'] = { shape, external: { location, offset } };
    return [onnxFile(network), new Uint8Array(Float32Array.of(0, ...data).buffer)];
  }

  test('is read from beside the model, or from files by name', async () => {
    const [model, data] = split('data/weights.bin');
    const files = { 'model.onnx': model, 'data/weights.bin': data };
    const expected = await (await load(convolutional())).predict(x);
    for (const source of [files, join(writeFiles(newFolder(), files), 'model.onnx')]) {
      expect(await (await open(source)).predict(x)).toEqual(expected);
    }
    await expect(open(model)).rejects.toMatchObject(refusal('NOT_FOUND', 'data/weights.bin'));
  });

  test("never comes from outside the model's folder, though the file is there", async () => {
    const folder = newFolder();
    const outside = ['../weights.bin', 'a/../../weights.bin', '..\\weights.bin', join(folder, 'weights.bin')];
    for (const location of [...outside, `file://${folder}/weights.bin`, 'C:weights.bin', '']) {
      const [model, data] = split(location);
      writeFiles(folder, { 'inner/model.onnx': model, 'inner/a/empty': '', 'weights.bin': data });
      const loading = open(join(folder, 'inner/model.onnx'));
      await expect(loading).rejects.toMatchObject(refusal('BAD_FILE', "not inside the model's folder"));
    }
  });

  test.each([8, -4, 2 ** 60])('must lie within its file, and not at %d', async (offset) => {
    const [model, data] = split('weights.bin', offset);
    await expect(open({ 'model.onnx': model, 'weights.bin': data })).rejects.toMatchObject(
      refusal('BAD_FILE', 'fc.weight'),
    );
  });
});

describe('a damaged file', () => {
  test('is refused wherever it is cut short', async () => {
    const bytes = onnxFile(convolutional());
    for (let end = 0; end < bytes.length; end++) {
      await expect(open({ 'model.onnx': bytes.slice(0, end) })).rejects.toMatchObject(
        refusal('BAD_FILE', 'model.onnx'),
      );
    }
  });

  const inputs = { x: ['batch', 2] };
  const adding = (w) => ({ inputs, initializers: { w }, nodes: [['Add', ['x', 'w'], 'y']] });
  const pair = Float32Array.of(1, 2);

  test.each([
    [
      'a cycle',
      {
        inputs,
        nodes: [
          ['Add', ['x', 'y'], 'a'],
          ['Relu', ['a'], 'y'],
        ],
      },
      'cycle',
    ],
    ['a node that feeds itself', { inputs, nodes: [['Relu', ['y'], 'y']] }, 'cycle'],
    ['a name that nothing defines', { inputs, nodes: [['Relu', ['z'], 'y']] }, '"z"'],
    [
      'a name defined twice',
      {
        inputs,
        nodes: [
          ['Relu', ['x'], 'y'],
          ['Tanh', ['x'], 'y'],
        ],
      },
      'twice',
    ],
    ['a tensor that claims too much', adding({ data: pair, shape: [2 ** 20, 2 ** 20] }), 'but has 8'],
    ['a tensor that claims too little', adding({ data: pair, shape: [1] }), 'but has 8'],
    ['negative sizes', adding({ data: pair, shape: [-1, -2] }), 'impossible shape'],
    ['NaN in a weight', adding({ data: Float32Array.of(1, NaN), shape: [2] }), 'NaN'],
  ])('is refused for %s', async (_, network, text) => {
    await expect(load(network)).rejects.toMatchObject(refusal('BAD_FILE', text));
  });

  test('cannot ask for a huge constant', async () => {
    const nodes = [
      ['ConstantOfShape', ['size'], 'huge'],
      ['Add', ['x', 'huge'], 'y'],
    ];
    const loading = load({ inputs, initializers: { size: ints(2 ** 30, 2) }, nodes });
    await expect(loading).rejects.toMatchObject(refusal('UNSUPPORTED', 'constant of more than'));
  });
});
