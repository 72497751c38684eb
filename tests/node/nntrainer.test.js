// NNTrainer's models: what their files mean, on numbers small enough to work out by hand.

import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { layers, loadModel, sequential } from 'wasmtrain';
import { exportNntrainer, readDat } from 'wasmtrain/nntrainer';
import { useFolders, writeFiles } from '../support/folders.js';
import { floatBytes, ini, textBytes, withModel } from '../support/nntrainer.js';
import { startServer } from '../support/server.js';

const newFolder = useFolders();
const input = (shape, keys) => ({ type: 'input', input_shape: shape, ...keys });
const dense = (unit, keys) => ({ type: 'fully_connected', unit, ...keys });
const closeTo = (values) => values.map((value) => expect.closeTo(value, 5));
const predict = async (model, x) => [...(await model.predict(x)).data];
const weightOf = async (model, name) => [...(await model.getWeights())[name].data];

const LINE = { Model: { loss: 'mse', save_path: 'line.bin' }, in: input('1:1:2'), out: dense(3) };
const LINE_BIN = floatBytes([1, 2, 3, 4, 5, 6, 0.5, 0.25, 0]);
const LINE_AT_10_100 = [410.5, 520.25, 630];

describe('weights', () => {
  const counters = new Uint8Array(Uint32Array.of(3, 70).buffer);
  const moments = [...textBytes('adam'), ...floatBytes(Array(18).fill(9))];

  test.each([
    ['alone', [], []],
    ['with counters', counters, counters],
    ['with moments', moments, []],
    ['with both', [...moments, ...counters], counters],
  ])('load and round-trip %s', (_, rest, kept) =>
    withModel({ 'line.ini': ini(LINE), 'line.bin': Uint8Array.of(...LINE_BIN, ...rest) }, async (model) => {
      expect(await model.predict([[10, 100]])).toEqual({ data: Float32Array.from(LINE_AT_10_100), shape: [1, 3] });
      expect([...(await exportNntrainer(model))]).toEqual([...LINE_BIN, ...kept]);
    }),
  );

  test('are found beside a URL, or under any name that they were given', async () => {
    const folder = newFolder();
    await writeFile(join(folder, 'line.ini'), ini(LINE));
    const server = await startServer({ mounts: { '/models': folder } });
    const url = new URL('/models/line.ini?version=2', server.url);
    const outputOf = (source) => withModel(source, (model) => predict(model, [[10, 100]]));
    try {
      expect(await outputOf(url)).toEqual(await outputOf(ini(LINE)));
      await writeFile(join(folder, 'line.bin'), LINE_BIN);
      expect(await outputOf(url)).toEqual(LINE_AT_10_100);
    } finally {
      await server.close();
    }
    expect(await outputOf({ 'line.ini': ini(LINE), 'line (1).bin': LINE_BIN })).toEqual(LINE_AT_10_100);
  });

  test('are found beside a path', async () => {
    const folder = writeFiles(newFolder(), { 'line.ini': `# café\n${Buffer.from(ini(LINE))}`, 'line.bin': LINE_BIN });
    const output = await withModel(join(folder, 'line.ini'), (model) => predict(model, [[10, 100]]));
    expect(output).toEqual(LINE_AT_10_100);
  });

  test('of sibling branches come last-declared first', () => {
    const branch = dense(1, { input_layers: 'in', disable_bias: true });
    const sections = { Model: {}, in: input(1), a: branch, b: branch, both: { type: 'concat', input_layers: 'a, b' } };
    return withModel({ 'model.ini': ini(sections), 'model.bin': floatBytes([2, 3]) }, async (model) =>
      expect(await predict(model, [[1]])).toEqual([3, 2]),
    );
  });

  test('start as their initializers say', () =>
    withModel(ini({ Model: {}, in: input(100), out: dense(50, { bias_initializer: 'ones' }) }), async (model) => {
      expect(Math.max(...(await weightOf(model, 'out.weight')))).toBeCloseTo(Math.sqrt(6 / 150), 3);
      expect(await weightOf(model, 'out.bias')).toEqual(Array(50).fill(1));
    }));

  test('of a frozen backbone stay as they are', () => {
    const top = { Model: { loss: 'mse' }, base: { backbone: 'line.ini', trainable: false }, head: dense(1) };
    return withModel({ 'line.ini': ini(LINE), 'top.ini': ini(top) }, async (model) => {
      const before = await model.getWeights();
      await model.trainStep({ x: [[1, 2]], y: [[3]] });
      const after = await model.getWeights();
      expect(after['out.weight']).toEqual(before['out.weight']);
      expect(after['head.weight']).not.toEqual(before['head.weight']);
    });
  });
});

test.each([
  [
    'normalization',
    [input(2, { normalization: true })],
    [
      [1, 3],
      [5, 2],
    ],
    [0, 0.5, 1, 0.25],
  ],
  ['normalization of one value', [input(2, { normalization: true })], [[7, 7]], [0, 0]],
  ['standardization', [input(4, { standardization: true })], [[1, 1, 3, 3]], [-2, -2, 2, 2]],
  ['permute', [input('2:1:3'), { type: 'permute', direction: '3,1,2' }], [[1, 2, 3, 4, 5, 6]], [1, 4, 2, 5, 3, 6]],
  [
    'padded pooling, flattened by channel',
    [input('2:1:2'), { type: 'pooling2d', pooling: 'average', pool_size: '1,2', padding: '0,0,1,0', flatten: true }],
    [[2, 4, 10, 30]],
    [2, 3, 10, 20],
  ],
  ['global pooling', [input('2:1:2'), { type: 'pooling2d', pooling: 'global_max' }], [[2, 4, 30, 10]], [4, 30]],
])('%s', (_, list, rows, expected) =>
  withModel(
    ini({ Model: { batch_size: 2 }, ...Object.fromEntries(list.map((keys, at) => [`l${at}`, keys])) }),
    async (model) => expect(await predict(model, Float32Array.from(rows.flat()))).toEqual(closeTo(expected)),
  ),
);

test('an embedding takes its ids from part of an input of real numbers', () => {
  const sections = {
    Model: { loss: 'mse' },
    Optimizer: { type: 'sgd', learning_rate: 0.25 },
    in: input(2),
    parts: { type: 'split', axis: 3 },
    table: { type: 'embedding', in_dim: 3, out_dim: 1 },
    sum: { type: 'addition', input_layers: 'table, parts(1)' },
  };
  return withModel({ 'model.ini': ini(sections), 'model.bin': floatBytes([10, 20, 30]) }, async (model) => {
    expect(await predict(model, Float32Array.of(2, 0.5, 1, 0.25))).toEqual([30.5, 20.25]);
    await model.trainStep({ x: [[1, 0.5]], y: [[0.5]] });
    expect(await weightOf(model, 'table.weight')).toEqual([10, 10, 30]);
    await expect(model.trainStep({ x: [[3, 0]], y: [[0]] })).rejects.toMatchObject({ code: 'NON_FINITE' });
  });
});

describe('training', () => {
  const one = (keys) => ({ in: input(1), w: dense(1, { disable_bias: true, weight_initializer: 'ones', ...keys }) });
  const DATA = { x: [[1]], y: [[0]] };

  test.each([
    [{ Optimizer: { type: 'sgd' } }, [1e-4, 1e-4]],
    [{ Model: { learning_rate: 0.5 }, Optimizer: {} }, [1e-3]],
    [{ Model: { optimizer: 'sgd', learning_rate: 0.4, decay_rate: 0.25, decay_steps: 2 } }, [0.4, 0.2, 0.1]],
    [{ Optimizer: { learning_rate: 9 }, LearningRateScheduler: { type: 'constant', learning_rate: 0.2 } }, [0.2]],
    [
      { LearningRateScheduler: { type: 'step', learning_rate: '.4,.1,.3', iteration: '1,2' } },
      [0.4, 0.4, 0.1, 0.3, 0.3],
    ],
    ...Object.entries({ cosine: [0.5, 0.4, 0.2, 0.5, 0.4], linear: [0.5, 1.1 / 3, 0.7 / 3, 0.1, 0.1] }).map(
      ([type, rates]) => [
        { LearningRateScheduler: { type, max_learning_rate: 0.5, min_learning_rate: 0.1, decay_steps: 3 } },
        rates,
      ],
    ),
  ])('follows the rates of %j', (sections, expected) => {
    const Model = { loss: 'mse', epochs: expected.length, ...sections.Model };
    return withModel(ini({ ...sections, Model, ...one() }), async (model) => {
      const rates = [];
      await model.fit(DATA, { onStep: ({ learningRate }) => rates.push(learningRate) });
      expect(rates).toEqual(closeTo(expected));
    });
  });

  // The first gradient is 2, so m is 0.2 and v is 1.
  const adam = { learning_rate: 0.1, beta2: 0.75, epsilon: 1 };
  test.each([
    ["NNTrainer's Adam", adam, {}, 1 - (((0.1 * 0.5) / 0.1) * 0.2) / (1 + 1)],
    ["PyTorch's Adam", { ...adam, torch_ref: true }, {}, 1 - (0.1 * 2) / (2 + 1)],
    [
      "a layer's decay and regularizer",
      { type: 'sgd', learning_rate: 0.1 },
      { weight_decay: 0.5, weight_regularizer: 'l2norm', weight_regularizer_constant: 0.25 },
      1 - 0.1 * (2 + 0.5 + 0.25),
    ],
  ])('steps by %s', (_, Optimizer, keys, expected) =>
    withModel(ini({ Model: { loss: 'mse' }, Optimizer, ...one(keys) }), async (model) => {
      await model.fit(DATA);
      expect(await weightOf(model, 'w.weight')).toEqual(closeTo([expected]));
    }),
  );

  test("a saved copy keeps a layer's decay", async () => {
    const saved = await withModel(ini({ Model: {}, ...one({ weight_decay: 3 }) }), (model) => model.save());
    await withModel(saved, async (model) => {
      await model.fit(DATA, { loss: 'mse', optimizer: { type: 'sgd', learningRate: 0.1 } });
      expect(await weightOf(model, 'w.weight')).toEqual(closeTo([0.5]));
    });
  });

  test("fitStream takes the file's settings, and its saveTo gets a BIN", () => {
    const sections = { Model: { loss: 'mse', epochs: 2 }, Optimizer: { type: 'sgd', learning_rate: 0.25 }, ...one() };
    return withModel(ini(sections), async (model) => {
      const saveTo = join(newFolder(), 'model.bin');
      const trainer = model.fitStream({ trainSamples: 1, saveTo });
      await trainer.push({ x: [1], y: [0] });
      await trainer.done;
      expect([...(await readFile(saveTo))]).toEqual([...floatBytes([0.25])]);
    });
  });

  test('keeps a biased running variance', () => {
    const norm = { type: 'batch_normalization', momentum: 0.75 };
    return withModel(ini({ Model: { loss: 'mse', batch_size: 2 }, in: input(1), norm }), async (model) => {
      await model.fit({ x: [[1], [7]], y: [[0], [0]] });
      expect([...new Float32Array((await exportNntrainer(model)).buffer, 0, 2)]).toEqual([4 / 4, 0.75 + 9 / 4]);
    });
  });

  test.each([
    ['cross_softmax', 2 * Math.LN2],
    ['cross_sigmoid', Math.LN2],
    ['mse', 0.5],
  ])('takes its loss from a last layer of type %s', (type, loss) =>
    withModel(ini({ Model: {}, in: input('2:2'), end: { type } }), async (model) => {
      const data = { x: new Float32Array(4), y: Float32Array.of(1, 0, 0, 1) };
      expect((await model.evaluate(data)).loss).toBeCloseTo(loss, 5);
    }),
  );
});

test('a .dat file is cut into the inputs and labels, in the order that [Model] gives', () => {
  const sum = { type: 'concat', axis: 3, input_layers: 'a, b' };
  const sections = { Model: { loss: 'mse', input_layers: 'b, a' }, a: input(1), b: input(2), sum, out: dense(1) };
  return withModel(ini(sections), async (model) => {
    const column = (size, ...values) => ({ data: Float32Array.from(values), shape: [2, size] });
    const samples = await readDat(floatBytes([1, 2, 3, 4, 5, 6, 7, 8]), model);
    expect(samples).toEqual({ x: { b: column(2, 1, 2, 5, 6), a: column(1, 3, 7) }, y: column(1, 4, 8) });
    expect((await model.fit(samples)).steps).toBe(2);
    await expect(readDat(floatBytes([1, 2, 3]), model)).rejects.toThrow('has 12 bytes, but this model');
  });
});

test('only a model from an INI has a BIN', async () => {
  const model = await sequential({ shape: [1] }, [layers.dense({ units: 1 })]);
  await expect(exportNntrainer(model)).rejects.toThrow('a model that loadModel read from an INI');
  await model.dispose();
});

describe('an INI as people save it', () => {
  const CLEAN =
    '# Größe\n[Model]\nloss = mse\n\n[in]\ntype = input\ninput_shape = 1:1:2\n[out]\ntype = fully_connected\ninput_layers = in\nunit = 3\n';
  const utf16 = (text) => Buffer.from(text, 'utf16le');

  test.each([
    ['with CRLF and a byte-order mark', textBytes(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`)],
    ['with CR', textBytes(CLEAN.replaceAll('\n', '\r'))],
    ['in UTF-16', utf16(`\ufeff${CLEAN}`)],
    ['in unmarked big-endian UTF-16', utf16(CLEAN).swap16()],
    ['in Windows-1252', Buffer.from(CLEAN.replaceAll(' ', '\u00a0'), 'latin1')],
    ['in Windows-1252 with curly quotes', Buffer.from(CLEAN.replace('= 3', '= \x933\x94'), 'latin1')],
    ['in capitals', textBytes(CLEAN.toUpperCase())],
    ['with spaces and tabs', textBytes(CLEAN.replace(/[:=[\]]/g, ' $&\t'))],
    ['with comments after everything', textBytes(CLEAN.replaceAll('\n', ' ; a = "b" # [c]\n'))],
    ['with quotes', textBytes(CLEAN.replace(/= (.*)/g, '= "$1"').replace('"3"', '“3”'))],
    ['with a continued line', textBytes(CLEAN.replace('1:1:2', '1:\\\n  1:2'))],
    ['without its last line break', textBytes(CLEAN.trim())],
  ])('%s', (_, bytes) =>
    withModel({ model: bytes, 'model.bin': LINE_BIN }, async (model) =>
      expect(await predict(model, [[10, 100]])).toEqual(LINE_AT_10_100),
    ),
  );

  test.each([
    ['unit = 3', 'unit = 3,0', 'line 11, section [out]: unit must be a whole number from 1, but it is "3,0"'],
    ['unit = 3', 'unit = 3\nunit = 4', 'line 12, section [out]: unit has another value on line 11'],
    ['unit = 3', 'unit = 3\nunits = 4', 'line 12, section [out]: the key "units" is unknown'],
    ['unit = 3', 'unit: 3', 'line 11: "unit: 3" is neither a [section] nor key = value'],
    ['unit = 3', '', 'line 8, section [out]: it needs the key unit'],
    ['[out]', '[IN]', 'line 8, section [IN]: an earlier section has the same name'],
    ['= in\n', '= inn\n', 'input_layers names "inn", which is no layer'],
    ['= in\n', '= in(1)\n', '"in" has no output 1'],
    ['= in\n', '= out\n', 'section [out]: it depends on itself'],
    ['input_shape = 1:1:2', '', 'section [in]: the first layer needs an input_shape'],
    ['mse', 'cross', 'section [out]: loss = cross needs it to end in a softmax or a sigmoid'],
    ['mse', 'mse\n[Optimizer]\nlearning_rate = 0,01', 'learning_rate must be a number of 0 or more, written as 0.5'],
    ['mse', 'mse\ntensor_format = NHWC', 'tensor_format must be nchw, but it is "NHWC"', 'UNSUPPORTED'],
    ['fully_connected', 'custom_pow', /section \[out\]: type must be one of .* "custom_pow"/, 'UNSUPPORTED'],
    ['[Model]\nloss = mse', '', 'model.ini has no [Model] section'],
  ])('is refused with %j as %j', async (before, after, message, code = 'BAD_FILE') => {
    const loading = loadModel({ 'model.ini': textBytes(CLEAN.replace(before, after)) });
    await expect(loading).rejects.toThrow(message);
    await expect(loading).rejects.toMatchObject({ code });
  });
});

const including = (backbone) => ini({ Model: {}, base: { backbone } });

test.each([
  [{ 'a.ini': including('./a.ini') }, 'BAD_FILE', 'section [base]: the backbone "./a.ini" includes itself'],
  [{ 'a.ini': including('b.ini'), 'b.ini': including('a.ini') }, 'BAD_FILE', 'the backbone "a.ini" includes itself'],
  [{ 'a.ini': including('b.ini') }, 'NOT_FOUND', 'section [base]: the backbone "b.ini" is missing'],
  [{ 'a.ini': including('b.tflite') }, 'UNSUPPORTED', 'section [base]: the backbone "b.tflite" is not an INI'],
  [{ 'a.ini': ini(LINE), 'line.bin': LINE_BIN.slice(4) }, 'BAD_FILE', 'section [Model]: line.bin has the wrong size'],
  [{ 'a.ini': ini(LINE), 'line.bin': new Uint8Array(36 + 4 + 72) }, 'BAD_FILE', 'It has 112 bytes'],
  [{ 'a.ini': ini(LINE), 'line.bin': floatBytes(Array(9).fill(NaN)) }, 'BAD_FILE', '"out.weight" holds NaN'],
  [{ 'a.ini': ini(LINE), 'b.bin': LINE_BIN, 'c.bin': LINE_BIN }, 'BAD_FILE', 'save_path names none of'],
])('files that do not go together are refused (%#)', (files, code, message) =>
  expect(loadModel(files)).rejects.toMatchObject({ code, message: expect.stringContaining(message) }),
);
