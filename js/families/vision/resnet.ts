// ResNet (He et al., 2015) as timm has it, with a bottleneck's stride on its 3 x 3 convolution.

import * as layers from '../../graph/layers/index.js';
import { ops } from '../../graph/ops.js';
import type { Tensor } from '../../graph/tensor.js';
import type { ImageFamily } from './family.js';
import { TimmLayers, timmPreprocessing } from './timm.js';

const BLOCKS = new Map([
  ['resnet18', [2, 2, 2, 2]],
  ['resnet34', [3, 4, 6, 3]],
  ['resnet50', [3, 4, 6, 3]],
  ['resnet101', [3, 4, 23, 3]],
  ['resnet152', [3, 8, 36, 3]],
]);

function block(timm: TimmLayers, x: Tensor, name: string, stride: number, isBottleneck: boolean): Tensor {
  const strides = isBottleneck ? [1, stride, 1] : [stride, 1];
  const branch = strides.reduce((y, each, index) => {
    const activation = index < strides.length - 1 ? 'relu' : 'linear';
    return timm.convNorm(y, `${name}.conv${index + 1}`, `${name}.bn${index + 1}`, { stride: each, activation });
  }, x);
  const projects = stride > 1 || (isBottleneck && name === 'layer1.0');
  const shortcut = projects ? timm.convNorm(x, `${name}.downsample.0`, `${name}.downsample.1`, { stride }) : x;
  return ops.relu(ops.add(branch, shortcut));
}

export const resnet: ImageFamily = {
  title: "timm's resnet18, 34, 50, 101 and 152",
  matches: ({ architecture }) => BLOCKS.has(architecture as string),
  preprocessing: timmPreprocessing,
  head: 'fc',
  loraTargets: ['conv2'],

  features(image, { architecture }, weights) {
    const timm = new TimmLayers(weights);
    const isBottleneck = architecture !== 'resnet18' && architecture !== 'resnet34';
    let x = timm.convNorm(image, 'conv1', 'bn1', { stride: 2, activation: 'relu' });
    x = layers.maxPool2d({ poolSize: 3, strides: 2, padding: 1 })(x);
    BLOCKS.get(architecture as string)?.forEach((blocks, stage) => {
      for (let index = 0; index < blocks; index++) {
        const stride = index === 0 && stage > 0 ? 2 : 1;
        x = block(timm, x, `layer${stage + 1}.${index}`, stride, isBottleneck);
      }
    });
    return layers.globalAveragePool2d()(x);
  },
};
