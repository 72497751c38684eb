// The seeded cases of image-sweep.test.js. `TRIALS` has them by title, as trial.js takes them.

import { randomTensor, seeded } from '../support/numbers.js';

const random = seeded(6);
const between = (low, high) => low + Math.floor(random() * (high - low + 1));
const oneOf = (...choices) => choices[between(0, choices.length - 1)];
const AXES = [0, 1];
const OPTIONS = { loss: 'mse', optimizer: { type: 'sgd', learningRate: 0.02 }, batchSize: 2, maxSteps: 2 };

export const TRIALS = {};

/** Three samples, so that the second step has a smaller batch. A gain goes first, to show the input's gradient. */
function add(title, shape, list, outShape, options) {
  TRIALS[`${Object.keys(TRIALS).length + 1}. ${title}: ${JSON.stringify([shape, ...list])}`] = {
    list: [['gain', { shape }], ...list],
    x: randomTensor(random, [3, ...shape], -2, 2),
    y: randomTensor(random, [3, ...outShape]),
    options: { ...OPTIONS, ...options },
  };
}

// Each of these draws a layer that fits images of a shape, and gives it with the shape that comes out.

function drawResize(shape) {
  const [halve, double, keep] = [(size) => Math.ceil(size / 2), (size) => 2 * size, (size) => size];
  const any = (size) => between(1, 3 * size);
  const scale = oneOf(halve, double, double, keep, any, any, any);
  const [height, width] = AXES.map((axis) => scale(shape[axis]));
  const options = { height, width, interpolation: oneOf('bilinear', 'nearest'), alignCorners: random() < 0.35 };
  return [
    ['resize', options],
    [height, width, shape[2]],
  ];
}

function drawPad(shape) {
  const mode = oneOf('constant', 'reflect', 'reflect', 'symmetric', 'symmetric');
  const padding = AXES.map((axis) => {
    const widest = { constant: 7, reflect: shape[axis] - 1, symmetric: shape[axis] }[mode];
    const side = () => Math.min(widest, oneOf(0, 1, 1, 2, 4, 12));
    return [side(), side()];
  });
  const value = mode === 'constant' ? oneOf(0, -1.5) : undefined;
  const sizes = padding.map(([before, after], axis) => before + shape[axis] + after);
  return [
    ['pad', { padding, mode, value }],
    [...sizes, shape[2]],
  ];
}

const reachOf = ({ kernelSize, dilationRate }, axis) => (kernelSize[axis] - 1) * dilationRate[axis] + 1;

function drawWindow() {
  const pair = (...choices) => (random() < 0.7 ? Array(2).fill(oneOf(...choices)) : AXES.map(() => oneOf(...choices)));
  return {
    kernelSize: pair(1, 2, 3, 3, 3, 4, 5, 9),
    strides: pair(1, 1, 1, 2, 2, 3),
    dilationRate: pair(1, 1, 1, 1, 2, 3),
    padding: oneOf([0, 0], [0, 0], 'same', [1, 2]),
    useBias: random() < 0.7,
    activation: oneOf('linear', 'relu', 'relu', 'relu6', 'tanh', 'silu'),
  };
}

function drawConv(shape) {
  const channels = shape[2];
  const window = drawWindow();
  const { strides, padding } = window;
  const sizes = AXES.map((axis) => {
    const room = padding === 'same' ? shape[axis] - 1 : shape[axis] + 2 * padding[axis] - reachOf(window, axis);
    return Math.floor(room / strides[axis]) + 1;
  });
  if (sizes.some((size) => size < 1)) return drawConv(shape);
  const groups = oneOf(1, 1, 1, 1, channels, ...[2, 3].filter((count) => channels % count === 0));
  const filters = groups * (groups > 3 ? oneOf(1, 1, 2) : oneOf(1, 3, 8, 13, 32));
  return [
    ['conv2d', { filters, groups, ...window }],
    [...sizes, filters],
  ];
}

function drawTransposed(shape) {
  const window = drawWindow();
  const { strides, padding } = window;
  const outputPadding = padding === 'same' ? undefined : strides.map((stride) => between(0, stride - 1));
  const sizes = AXES.map((axis) =>
    padding === 'same'
      ? shape[axis] * strides[axis]
      : (shape[axis] - 1) * strides[axis] + reachOf(window, axis) - 2 * padding[axis] + outputPadding[axis],
  );
  if (sizes.some((size) => size < 1)) return drawTransposed(shape);
  const filters = oneOf(1, 3, 8, 13, 32);
  return [
    ['conv2dTranspose', { filters, outputPadding, ...window }],
    [...sizes, filters],
  ];
}

function addChain(title, shape, draws) {
  const list = [];
  let outShape = shape;
  for (const draw of draws) {
    const [layer, next] = draw(outShape);
    list.push(layer);
    outShape = next;
  }
  add(title, shape, list, outShape);
}

const CHANNELS = [1, 2, 3, 4, 5, 6, 8, 12, 16, 31, 32, 64, 66, 130];

for (const [title, count, draws] of [
  ['resize, pad, conv', 36, [drawResize, drawPad, drawConv]],
  ['resize, conv', 18, [drawResize, drawConv]],
  ['pad, conv', 22, [drawPad, drawConv]],
  ['resize', 8, [drawResize]],
  ['pad', 8, [drawPad]],
  ['transposed conv', 14, [drawTransposed]],
  ['another order', 3, [drawPad, drawResize, drawConv]],
  ['another order', 3, [drawResize, drawResize, drawPad, drawPad, drawConv]],
]) {
  for (let i = 0; i < count; i++) {
    // Every sixth image is large enough for several tiles.
    const [low, high] = i % 6 === 5 ? [24, 40] : [1, 13];
    addChain(title, [between(low, high), between(low, high), oneOf(...CHANNELS)], draws);
  }
}

const conv = (filters, options) => ['conv2d', { filters, kernelSize: 3, ...options }];
const sameConv = (filters, options) => conv(filters, { padding: 'same', ...options });
const mirror = (padding, mode = 'reflect') => ['pad', { padding, mode }];
const resize = (height, width, interpolation) => ['resize', { height, width, interpolation }];
const from = ([kind, options = {}], ...sources) => [kind, options, sources];

add('the widest mirror', [4, 4, 3], [mirror(3), conv(5)], [8, 8, 5]);
add('the widest mirror', [4, 4, 3], [mirror(4, 'symmetric'), conv(5)], [10, 10, 5]);
add('a mirror wider than the source', [2, 2, 3], [resize(6, 6), mirror(5), conv(5)], [14, 14, 5]);

for (const interpolation of ['nearest', 'bilinear']) {
  add('style transfer', [33, 31, 64], [resize(66, 62, interpolation), mirror(1), conv(32)], [66, 62, 32]);
}
add('style transfer', [45, 70, 3], [mirror(4), conv(32, { kernelSize: 9 })], [45, 70, 32]);
add('style transfer', [45, 70, 32], [mirror(4), conv(3, { kernelSize: 9 })], [45, 70, 3]);
add('style transfer', [45, 70, 32], [mirror(1), conv(64, { strides: 2 })], [23, 35, 64]);
add('style transfer', [24, 27, 128], [mirror(1), conv(128)], [24, 27, 128]);

const IMAGE = [9, 8, 6];
for (const [title, list, outShape = IMAGE] of [
  ['the resized image', [resize(13, 11), mirror(1), conv(6), from(['add'], 1, 3)], [13, 11, 6]],
  ['the padded image', [resize(13, 11), mirror(1), sameConv(6), from(['add'], 3, 2)], [15, 13, 6]],
  ['the padded image', [mirror(1), conv(6), from(conv(6, { activation: 'relu' }), 1), from(['add'], 2, 3)]],
  ['the source', [mirror(1), conv(6), from(['add'], 0, 2)]],
  ['a sum before its activation', [sameConv(6), ['relu'], from(['add'], 1, 2)]],
  ['a norm before its activation', [['instanceNorm'], ['relu'], from(['add'], 1, 2)]],
  ['a sum before its norm', [sameConv(6), ['batchNorm', { trainable: false }], from(['add'], 1, 2)]],
]) {
  add(`something else reads ${title}`, IMAGE, list, outShape);
}

for (const [convOptions, normOptions, activation] of [
  [{ trainable: false, useBias: false }, { trainable: false }, 'relu'],
  [{ trainable: false }, { trainable: false }, 'hardSwish'],
  [{ trainable: false, groups: 6 }, { trainable: false }, 'relu6'],
  [{ useBias: false }, { trainable: false }, 'relu'],
  [{ kernelSize: 1 }, { trainable: false, epsilon: 0.1 }, 'silu'],
  [{ groups: 2 }, { trainable: false }, 'linear'],
  [{ trainable: false }, {}, 'relu'],
]) {
  const normalized = [sameConv(6, convOptions), ['batchNorm', normOptions]];
  const activate = ['activation', { activation }];
  add('norm, activation, residual', IMAGE, [...normalized, activate, from(['add'], 3, 0)], IMAGE);
  add('norm, residual, activation', IMAGE, [...normalized, from(['add'], 0, 2), activate], IMAGE);
}

for (const [shape, ...list] of [
  [[7, 5, 3], ['instanceNorm']],
  [[7, 5, 1], ['instanceNorm', { affine: false, epsilon: 0.1 }], ['relu']],
  [[11, 6], ['instanceNorm']],
  [[3, 4, 5, 7], ['instanceNorm'], ['relu']],
  [[97, 101, 32], ['instanceNorm'], ['relu']],
  [
    [7, 5, 6],
    ['groupNorm', { groups: 1 }],
  ],
  [
    [7, 5, 6],
    ['groupNorm', { groups: 2, affine: false }],
  ],
  [[7, 5, 6], ['groupNorm', { groups: 3, trainable: false }], ['relu']],
  [[24], ['groupNorm', { groups: 3 }]],
  [[41, 37, 130], ['groupNorm', { groups: 13 }], ['relu']],
]) {
  add('a norm', shape, list, shape);
}

const normalizedConv = (filters) => [mirror(1), conv(filters), ['groupNorm', { groups: 2 }], ['relu']];
const U_NET = [
  ...normalizedConv(8), // 1 to 4
  ['maxPool2d'],
  ...normalizedConv(16), // 6 to 9
  ['maxPool2d'],
  ...normalizedConv(32), // 11 to 14
  ['conv2dTranspose', { filters: 16, kernelSize: 2, strides: 2 }],
  from(['concatenate'], 15, 9),
  ...normalizedConv(16), // 17 to 20
  resize(20, 24),
  from(['concatenate'], 21, 4),
  ...normalizedConv(8),
  conv(2, { kernelSize: 1 }),
];
add("a U-Net's first steps", [20, 24, 3], U_NET, [20, 24, 2], { maxSteps: 6 });

add("Winograd's weight gradient in parts", [27, 26, 72], [sameConv(64)], [27, 26, 64], { batchSize: 3 });
for (const interpolation of ['nearest', 'bilinear']) {
  const list = [resize(17, 21, interpolation), mirror(1), conv(90)];
  add('Winograd over blocks of pixels and channels', [9, 10, 130], list, [17, 21, 90]);
}
add("Winograd's zero points", [30, 31, 40], [resize(60, 62, 'nearest'), mirror(1), conv(48)], [60, 62, 48]);
for (const filters of [1, 3, 4]) {
  add(
    'few filters, over several tiles',
    [70, 75, 35],
    [mirror(4), conv(filters, { kernelSize: 9 })],
    [70, 75, filters],
  );
}
for (const [kernelSize, strides, dilationRate, side] of [
  [5, 4, 2, 8],
  [3, 7, 1, 6],
  [7, 6, 4, 3],
]) {
  const list = [resize(36, 36), mirror(1), conv(5, { kernelSize, strides, dilationRate })];
  add('a stride with phases that no tap reads', [17, 13, 3], list, [side, side, 5]);
}
