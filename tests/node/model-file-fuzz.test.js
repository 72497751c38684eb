// Whatever is done to a model file, it gives an error or a model that works. FUZZ_ROUNDS makes the search longer.

import { input, layers, loadModel, ops } from 'wasmtrain';
import { attempt, exercise, pick, ROUNDS } from '../support/fuzz.js';
import { randomTensor, seeded } from '../support/numbers.js';
import { decodeTensors, encodeTensors, joinFile, splitFile } from '../support/safetensors.js';
import { build, stack } from '../support/small-models.js';

const NUMBERS = [0, 1, 2, 3, 4, 8, -1, -2, 0.5, 32768, 32769, 2 ** 29, 2 ** 31 - 1, 2 ** 31, 2 ** 32, 2 ** 53, -1e300];
const ODDITIES = [
  null,
  true,
  '',
  'int32',
  '__proto__',
  'constructor',
  '\0',
  [],
  [[]],
  {},
  Array(7).fill(1),
  ...NUMBERS,
];
const OPS = `dense matMul conv2d maxPool2d averagePool2d batchNorm layerNorm rmsNorm embedding dropout randomNormal
  attention positionEmbedding swiglu vocabularyCrossEntropy reshape stopGradient permute slice concat sum mean softmax
  crossEntropy classMatch add mul div maximum binaryCrossEntropy binaryMatch relu log affine huber
  conv2dTranspose resize pad groupNorm`.split(/\s+/);
const ATTRIBUTES = `strides dilation padding size same global groups multiplier axes axis keep start end shape rate
  epsilon momentum transposed heads keyValueHeads causal rotary rotaryScaling scale dropout offset
  outputPadding nearest alignCorners mode value`.split(/\s+/);

function fileOf(graph, tensors) {
  return encodeTensors(tensors, { wasmtrain: JSON.stringify({ version: 1, graph, seed: 1, updates: 0 }) });
}

async function partsOf(model) {
  const { tensors, metadata } = decodeTensors(await model.save());
  return { graph: JSON.parse(metadata.wasmtrain).graph, tensors };
}

function convolutional() {
  return stack(
    [6, 6, 4],
    [
      layers.conv2d({ filters: 4, kernelSize: 3, padding: 'same', groups: 2 }),
      layers.batchNorm(),
      layers.depthwiseConv2d({ kernelSize: 2, padding: 1, activation: 'relu' }),
      layers.maxPool2d({ strides: 1 }),
      layers.averagePool2d({ padding: 'same' }),
      layers.globalAveragePool2d(),
      layers.dropout({ rate: 0.1 }),
      layers.dense({ units: 4, activation: 'softmax' }),
    ],
  );
}

/** Its first convolution takes over the layers around it, and the second is wide enough for Winograd's method. */
function imageToImage() {
  return stack(
    [4, 4, 4],
    [
      layers.groupNorm({ groups: 2 }),
      layers.resize({ height: 7, width: 9 }),
      layers.pad({ padding: 2, mode: 'reflect' }),
      layers.conv2d({ filters: 16, kernelSize: 3, strides: 2 }),
      layers.batchNorm({ trainable: false }),
      layers.relu(),
      layers.pad({ padding: 1, mode: 'symmetric' }),
      layers.conv2d({ filters: 16, kernelSize: 3 }),
      layers.instanceNorm(),
      layers.conv2dTranspose({ filters: 2, kernelSize: 3, strides: 2, outputPadding: 1 }),
      layers.resize({ height: 3, width: 3, interpolation: 'nearest' }),
    ],
  );
}

function branching() {
  const [ids, extra] = [input({ shape: [4] }), input({ shape: [4, 4] })];
  const words = layers.layerNorm()(layers.embedding({ inputDim: 4, outputDim: 4 })(ids));
  const mixed = ops.matMul(layers.permute({ dims: [2, 1] })(extra), ops.add(words, [1, 2, 3, 4]));
  return build([ids, extra], ops.sum(layers.slice({ start: 2, end: 6 })(ops.concat([mixed, words])), 1));
}

/** No layer makes these ops, so the graph is written out. */
function transformer() {
  const weight = (name, shape) => ({ kind: 'weight', name, shape });
  const node = (op, inputs, attributes = {}) => ({ kind: 'node', op, name: op, inputs, attributes });
  const values = [
    { kind: 'input', name: 'ids', shape: [-1], dtype: 'int32' },
    weight('words', [4, 4]),
    weight('places', [6, 4]),
    weight('gain', [4]),
    node('embedding', [0, 1]),
    node('positionEmbedding', [4, 2], { offset: 1 }),
    node('rmsNorm', [5, 3]),
    node('attention', [6, 6, 5], { heads: 2, causal: 1, rotary: 100, dropout: 0.1 }),
    node('swiglu', [7, 6]),
    node('vocabularyCrossEntropy', [8, 1, 0]),
  ];
  const tensors = values.slice(1, 4).map(({ name, shape }) => [name, randomTensor(seeded(1), shape)]);
  return { graph: { values, outputs: [{ name: 'out', value: 9 }] }, tensors: Object.fromEntries(tensors) };
}

/** Replaces or removes one field at any depth. */
function damageJson(random, root) {
  const fields = (holder) =>
    Object.entries(holder).flatMap(([key, value]) => [
      [holder, key],
      ...(Object(value) === value ? fields(value) : []),
    ]);
  const [holder, key] = pick(random, fields(root));
  if (random() < 0.2) delete holder[key];
  else holder[key] = structuredClone(pick(random, ODDITIES));
}

/** Changes that keep the file well formed, so that they reach the core. */
function distortGraph(random, { graph, tensors }) {
  const { values, outputs } = graph;
  const any = (kind) =>
    pick(
      random,
      values.filter((value) => value.kind === kind),
    );
  const [node, weight, source] = [any('node'), any('weight'), any('input')];
  const earlier = () => Math.floor(random() * values.indexOf(node));
  const numbers = (count, choices = NUMBERS) => Array.from({ length: count }, () => pick(random, choices));
  const smallShape = () => numbers(pick(random, [0, 1, 2, 2, 3, 4, 6]), [1, 2, 4, 4]);
  const setAttribute = (name) =>
    (node.attributes[name] = numbers([node.attributes[name] ?? numbers(pick(random, [0, 1, 1, 2, 4]))].flat().length));
  const changes = [
    () => (node.op = pick(random, OPS)),
    () => (node.inputs[Math.floor(random() * node.inputs.length)] = earlier()),
    () => (node.inputs = node.inputs.map(earlier)),
    () => node.inputs.push(earlier()),
    () => node.inputs.pop(),
    () => setAttribute(pick(random, ATTRIBUTES)),
    () => setAttribute(pick(random, Object.keys(node.attributes)) ?? 'alpha'),
    () => (outputs[0].value = Math.floor(random() * values.length)),
    () => (source.dtype = source.dtype === 'int32' ? 'float32' : 'int32'),
    () => (source.shape = smallShape()),
    () => (source.shape[0] = -1),
    () => (weight.follows = weight.follows ? undefined : any('weight').name),
    () => (weight.frozen = true),
    () => (tensors[weight.name] = randomTensor(random, (weight.shape = smallShape()))),
    () => Object.assign(weight, { kind: 'constant', values: [...tensors[weight.name].data] }),
    () => Object.assign(weight, { kind: 'input', dtype: pick(random, ['float32', 'int32']) }),
    () => {
      weight.frozen = true;
      tensors[weight.name] = { data: new Uint16Array(tensors[weight.name].data.length), shape: weight.shape };
    },
  ];
  pick(random, changes)();
}

const DAMAGES = {
  bytes(random, { graph, tensors }) {
    const bytes = fileOf(graph, tensors);
    bytes[Math.floor(random() ** 3 * bytes.length)] ^= 1 << (8 * random());
    return random() < 0.2 ? bytes.slice(0, random() * bytes.length) : bytes;
  },
  header(random, { graph, tensors }) {
    const { header, body } = splitFile(fileOf(graph, tensors));
    damageJson(random, header);
    return joinFile(header, body);
  },
  'graph syntax'(random, { graph, tensors }) {
    damageJson(random, graph);
    return fileOf(graph, tensors);
  },
  'graph meaning'(random, parts) {
    distortGraph(random, parts);
    if (random() < 0.3) distortGraph(random, parts);
    return fileOf(parts.graph, parts.tensors);
  },
};

async function outcomeOf(bytes) {
  const loading = loadModel(bytes, { threads: 1 });
  const outcome = await attempt(loading, ['BAD_FILE', 'UNSUPPORTED', 'OUT_OF_MEMORY']);
  if (outcome !== 'ok') return outcome;
  const model = await loading;
  return exercise(model).finally(() => model.dispose());
}

let originals;
beforeEach(async () => {
  originals ??= [
    await partsOf(await convolutional()),
    await partsOf(await branching()),
    transformer(),
    await partsOf(await imageToImage()),
  ];
});

test('the files train before they are damaged', async () => {
  for (const { graph, tensors } of originals) expect(await outcomeOf(fileOf(graph, tensors))).toBe('ok');
});

test.each([
  ['bytes', 1],
  ['header', 4],
  ['graph syntax', 2],
  ['graph meaning', 2],
])('damage to the %s', async (kind, share) => {
  const outcomes = new Set();
  for (let round = 0; round < share * ROUNDS; round++) {
    const bytes = DAMAGES[kind](seeded(round), structuredClone(originals[round % originals.length]));
    const outcome = await outcomeOf(bytes).catch((cause) => {
      throw new Error(`Round ${round} failed: ${cause.message}`, { cause });
    });
    outcomes.add(outcome);
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['ok', 'BAD_FILE']));
});

describe('a small file that asks for too much', () => {
  const source = (shape) => ({ kind: 'input', name: 'x', shape, dtype: 'float32' });
  const node = (op, inputs, attributes = {}) => ({ kind: 'node', op, name: op, inputs, attributes });
  const gain = { kind: 'weight', name: 'gain', shape: [1, 1, 1, 1] };
  const chain = (length) => Array.from({ length }, (_, index) => node('tanh', [index + 2]));
  const padded = (amount) => [source([2, 2, 1]), gain, node('conv2d', [0, 1], { padding: Array(4).fill(amount) })];
  const pooled = (attributes) => [...padded(0), node('averagePool2d', [2], attributes)];
  const resized = (size) => [...padded(0), node('resize', [2], { size })];
  const strided = (op, values, strides) => [...values, node(op, [values.length - 1, 1], { strides, same: 1 })];

  test.each([
    ['size', resized([32768, 32768]), 'OUT_OF_MEMORY'],
    ['stride behind a resize', strided('conv2d', resized([32768, 16]), [32768, 16]), 'ok'],
    ['stride of a transposed convolution', strided('conv2dTranspose', padded(0), [32768, 16]), 'ok'],
    ['padding', padded(32768), 'OUT_OF_MEMORY'],
    ['window', pooled({ size: [32768, 32768], same: 1 }), 'ok'],
    ['input', [source([2 ** 31 - 1, 2 ** 31 - 1]), node('relu', [0])], 'OUT_OF_MEMORY'],
    ['depth', [...padded(0), ...chain(65_534)], 'BAD_FILE'],
    ['depth, within the limit', [...padded(0), ...chain(30_000)], 'ok'],
  ])('%s', async (_, values, outcome) => {
    const graph = { values, outputs: [{ name: 'out', value: values.length - 1 }] };
    expect(await outcomeOf(fileOf(graph, { gain: randomTensor(seeded(1), gain.shape) }))).toBe(outcome);
  });
});
