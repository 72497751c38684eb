// Whatever is done to an ONNX file, it gives an error or a model that works. FUZZ_ROUNDS makes the search longer.

import { loadModel } from 'wasmtrain';
import 'wasmtrain/onnx';
import { attempt, exercise, pick, ROUNDS } from '../support/fuzz.js';
import { seeded } from '../support/numbers.js';
import { ints, onnxFile, scalar } from '../support/onnx-files.js';
import { convolutional, encoder } from '../support/onnx-networks.js';

const NUMBERS = [0, 1, 2, 3, 4, -1, -2, -9, 32768, 32769, 2 ** 29, 2 ** 31, 2 ** 53, -(2 ** 63)];
const OPS = `Add Div Pow Clip Equal Where Cast Dropout Mod ConstantOfShape Range Shape Reshape Flatten Squeeze Unsqueeze
  Transpose Expand Tile Concat Split DepthToSpace Gather GatherND GatherElements Slice ReduceMax ReduceSum LogSoftmax
  GlobalMaxPool MatMul Gemm BatchNormalization LayerNormalization InstanceNormalization GroupNormalization Conv
  ConvTranspose MaxPool AveragePool Pad Resize`.split(/\s+/);
const LISTS = ['axes', 'perm', 'pads', 'strides', 'dilations', 'kernel_shape', 'output_shape', 'output_padding'];
const SETTINGS = ['axis', 'group', 'keepdims', 'ceil_mode', 'transA', 'to', 'num_groups', 'blocksize', 'batch_dims'];

function distort(random, network) {
  const { nodes, initializers, inputs } = network;
  const node = pick(random, nodes);
  const [, operands, , attributes = (node[3] = {})] = node;
  const names = [...Object.keys({ ...inputs, ...initializers }), ...nodes.map(([, , output]) => output), ''];
  const list = (length = pick(random, [0, 1, 2, 2, 4])) => Array.from({ length }, () => pick(random, NUMBERS));
  const stored = pick(random, Object.keys(initializers));
  const { shape = inputs[Object.keys(inputs)[0]] } = pick(random, Object.values(inputs));
  pick(random, [
    () => node.splice(0, 4, pick(random, OPS), operands, node[2], {}),
    () => node.splice(0, 4, pick(random, OPS), [operands[0], stored], node[2], {}),
    () => (operands[Math.floor(random() * (operands.length + 1))] = pick(random, names)),
    () => operands.pop(),
    () => (attributes[pick(random, [...LISTS, ...Object.keys(attributes)])] = list()),
    () => (attributes[pick(random, SETTINGS)] = pick(random, NUMBERS)),
    () => (initializers[stored] = ints(...list(Math.min(initializers[stored].data.length, 8)))),
    () => (initializers[stored] = scalar(pick(random, [...NUMBERS, NaN, Infinity]))),
    () => (initializers[stored].shape = list()),
    () => (shape[Math.floor(random() * shape.length)] = pick(random, ['open', ...NUMBERS])),
    () => (network.outputs = [pick(random, names)]),
    () => (network.opset = pick(random, NUMBERS)),
  ])();
}

const DAMAGES = {
  bytes(random, network) {
    const bytes = onnxFile(network);
    bytes[Math.floor(random() * bytes.length)] ^= 1 << (8 * random());
    return bytes;
  },
  graph(random, network) {
    do distort(random, network);
    while (random() < 0.3);
    return onnxFile(network);
  },
};

async function outcomeOf(bytes) {
  const loading = loadModel({ 'model.onnx': bytes }, { threads: 1 });
  const outcome = await attempt(loading, ['BAD_FILE', 'UNSUPPORTED', 'OUT_OF_MEMORY']);
  if (outcome !== 'ok') {
    // The reader should find the fault, and not trip over it.
    const { cause } = await loading.catch((error) => error);
    if (cause?.name === 'TypeError') throw cause;
    return outcome;
  }
  const model = await loading;
  return exercise(model).finally(() => model.dispose());
}

const NETWORKS = [convolutional, encoder];

test('the files train before they are damaged', async () => {
  for (const make of NETWORKS) expect(await outcomeOf(onnxFile(make()))).toBe('ok');
});

test.each([
  ['bytes', 1],
  ['graph', 6],
])('damage to the %s', async (kind, share) => {
  const outcomes = new Set();
  for (let round = 0; round < share * ROUNDS; round++) {
    const bytes = DAMAGES[kind](seeded(round), NETWORKS[round % NETWORKS.length]());
    const outcome = await outcomeOf(bytes).catch((cause) => {
      throw new Error(`Round ${round} failed: ${cause.message}`, { cause });
    });
    outcomes.add(outcome);
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['ok', 'BAD_FILE', 'UNSUPPORTED']));
});
