// What each workload is, as plain data, so that other libraries can build the same model and train on the same numbers.

import * as flops from './flops.js';

const MLP = { inputs: 784, hidden: [512, 256], classes: 10 };
const CNN = { side: 28, filters: [32, 64], hidden: 128, classes: 10 };
const GPT = { length: 128, depth: 4, width: 128, heads: 4, classes: 65 };
const MINILM = {
  id: 'sentence-transformers/all-MiniLM-L6-v2',
  length: 64,
  depth: 6,
  width: 384,
  heads: 12,
  words: 30522,
  classes: 10,
};
const SMOLLM2 = {
  id: 'HuggingFaceTB/SmolLM2-135M-Instruct',
  length: 256,
  depth: 30,
  width: 576,
  heads: 9,
  keyWidth: 192,
  innerWidth: 1536,
  classes: 49152,
  rank: 8,
};

// `forward` is the multiply-adds for one photo, as PyTorch's FlopCounterMode counts them, and `stem` the first layer's.
const timm = (id, forward, stem) => ({ id: `timm/${id}`, side: 224, classes: 1000, forward, stem });
const RESNET18 = timm('resnet18.a1_in1k', 1_814_073_344, 112 ** 2 * 64 * 3 * 7 ** 2);
const MOBILENET_SMALL = timm('mobilenetv3_small_100.lamb_in1k', 56_510_400, 112 ** 2 * 16 * 3 * 3 ** 2);
const MOBILENET_LARGE = timm('mobilenetv3_large_100.ra_in1k', 216_589_760, 112 ** 2 * 16 * 3 * 3 ** 2);

function workload(title, family, sizes, batchSize, more) {
  const gflop = (2 * batchSize * flops[family](sizes)) / 1e9;
  const optimizer = { type: 'adam', learningRate: sizes.id ? 1e-4 : 1e-3 };
  return { title, family, sizes, batchSize, gflop, optimizer, ...more };
}

/** `target` is the share of the limit that one thread should reach. */
export const MAIN_WORKLOADS = {
  mlp: workload('MLP 784-512-256-10, batch 128', 'mlp', MLP, 128, { target: 0.6 }),
  cnn: workload('Fashion-MNIST CNN, batch 64', 'cnn', CNN, 64, { target: 0.6 }),
  gpt: workload('GPT, 4 layers of 128, batch 8 x 128', 'gpt', GPT, 8, { target: 0.6 }),
  resnet18: workload('ResNet-18, batch 8', 'timm', RESNET18, 8, { target: 0.75 }),
  minilm: workload('MiniLM-L6, batch 16 x 64', 'bert', MINILM, 16, { target: 0.7 }),
  smollm2: workload('SmolLM2-135M, LoRA, 1 x 256', 'llamaLora', SMOLLM2, 1, { target: 0.7 }),
};

function variant(neighbour, title, { batchSize, ...sizes }) {
  const round = MAIN_WORKLOADS[neighbour];
  return workload(title, round.family, { ...round.sizes, ...sizes }, batchSize ?? round.batchSize, { neighbour });
}

/** Shapes that no kernel was tuned for. Each is compared with its `neighbour`. */
export const OTHER_WORKLOADS = {
  'mlp-odd': variant('mlp', 'MLP 787-509-251-11, batch 127', {
    inputs: 787,
    hidden: [509, 251],
    classes: 11,
    batchSize: 127,
  }),
  'mlp-37': variant('mlp', 'MLP, batch 37', { batchSize: 37 }),
  'mlp-32': variant('mlp', 'MLP, batch 32', { batchSize: 32 }),
  'mlp-1': variant('mlp', 'MLP, batch 1', { batchSize: 1 }),
  'cnn-odd': variant('cnn', 'CNN, 29 x 29, 31 and 67 filters', { side: 29, filters: [31, 67], hidden: 127 }),
  'cnn-37': variant('cnn', 'CNN, batch 37', { batchSize: 37 }),
  'cnn-1': variant('cnn', 'CNN, batch 1', { batchSize: 1 }),
  'gpt-odd': variant('gpt', 'GPT, width 129, 3 heads, batch 7 x 131', {
    width: 129,
    heads: 3,
    length: 131,
    batchSize: 7,
  }),
  'gpt-1': variant('gpt', 'GPT, batch 1 x 128', { batchSize: 1 }),
  'resnet18-1': variant('resnet18', 'ResNet-18, batch 1', { batchSize: 1 }),
  'mobilenet-small': variant('resnet18', 'MobileNetV3 small, batch 8', MOBILENET_SMALL),
  'mobilenet-large': variant('resnet18', 'MobileNetV3 large, batch 8', MOBILENET_LARGE),
};

export const WORKLOADS = { ...MAIN_WORKLOADS, ...OTHER_WORKLOADS };

/** The same random `{ x, y }` every time, each as `{ data, shape }`. */
export function samplesOf({ family, sizes }, count) {
  let state = 1;
  const random = () => (state = (48271 * state) % 0x7fffffff) / 0x7fffffff;
  const tensor = (Type, sample, limit) => {
    const shape = [count, ...sample];
    const data = new Type(shape.reduce((size, each) => size * each));
    for (let index = 0; index < data.length; index++) data[index] = limit * random();
    return { data, shape };
  };
  const { inputs, side, length, words, classes } = sizes;
  const labels = (sample) => tensor(Int32Array, sample, classes);
  switch (family) {
    case 'mlp':
      return { x: tensor(Float32Array, [inputs], 1), y: labels([]) };
    case 'cnn':
      return { x: tensor(Float32Array, [side, side, 1], 255), y: labels([]) };
    case 'timm':
      return { x: tensor(Float32Array, [side, side, 3], 1), y: labels([]) };
    case 'bert':
      return { x: tensor(Int32Array, [length], words), y: labels([]) };
    default:
      return { x: labels([length]), y: labels([length]) };
  }
}
