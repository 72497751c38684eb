// A ResNet-18 with a few channels and random weights, as the files of a timm model.

import { randomTensor, seeded } from './numbers.js';
import { encodeTensors } from './safetensors.js';

export const TINY_CONFIG = {
  architecture: 'resnet18',
  label_names: ['cat', 'dog', 'fish'],
  pretrained_cfg: {
    input_size: [3, 32, 32],
    crop_pct: 0.9,
    interpolation: 'bicubic',
    mean: [0.5, 0.5, 0.5],
    std: [0.2, 0.2, 0.2],
  },
};

export function tinyResNetTensors(seed = 1, widths = [8, 12, 16, 24]) {
  const random = seeded(seed);
  const tensors = {};
  function addConv(conv, norm, filters, channels, size) {
    const limit = Math.sqrt(4 / (channels * size * size));
    tensors[`${conv}.weight`] = randomTensor(random, [filters, channels, size, size], -limit, limit);
    for (const name of ['weight', 'running_var'])
      tensors[`${norm}.${name}`] = randomTensor(random, [filters], 0.8, 1.2);
    for (const name of ['bias', 'running_mean'])
      tensors[`${norm}.${name}`] = randomTensor(random, [filters], -0.1, 0.1);
  }
  addConv('conv1', 'bn1', widths[0], 3, 7);
  widths.forEach((width, stage) => {
    const [name, before] = [`layer${stage + 1}`, widths[stage - 1] ?? width];
    for (const block of [0, 1]) {
      addConv(`${name}.${block}.conv1`, `${name}.${block}.bn1`, width, block ? width : before, 3);
      addConv(`${name}.${block}.conv2`, `${name}.${block}.bn2`, width, width, 3);
    }
    if (stage > 0) addConv(`${name}.0.downsample.0`, `${name}.0.downsample.1`, width, before, 1);
  });
  return { ...tensors, 'fc.weight': randomTensor(random, [3, widths[3]]), 'fc.bias': randomTensor(random, [3]) };
}

const filesOf = (tensors) => ({
  'config.json': JSON.stringify(TINY_CONFIG),
  'model.safetensors': encodeTensors(tensors),
});

export const tinyResNetFiles = (seed, widths) => filesOf(tinyResNetTensors(seed, widths));

/**
 * For comparing runs that round differently. In the plain network one ReLU that rounding flips can part their
 * losses by 0.1. Here the branches are weak, as a ResNet's are at its start, and fewer values lie near zero.
 */
export function steadyResNetFiles() {
  const tensors = tinyResNetTensors();
  for (const [name, tensor] of Object.entries(tensors)) {
    if (name.endsWith('bn2.weight')) tensor.data = tensor.data.map((value) => value / 10);
    if (name.endsWith('.bias') && name !== 'fc.bias') tensor.data = tensor.data.map((value) => value + 1);
  }
  return filesOf(tensors);
}

const COLOURS = { red: [220, 30, 30], green: [30, 220, 30], blue: [30, 30, 220], grey: [128, 128, 128] };

/** Noisy photos of various sizes, each labelled with its colour. */
export function colourExamples(count, labels = ['red', 'green'], seed = 1) {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, index) => {
    const label = labels[index % labels.length];
    const [width, height] = [20 + Math.floor(40 * random()), 20 + Math.floor(40 * random())];
    const data = Uint8Array.from(
      { length: width * height * 3 },
      (_, at) => COLOURS[label][at % 3] + 60 * random() - 30,
    );
    return { input: { data, width, height, channels: 3 }, label };
  });
}
