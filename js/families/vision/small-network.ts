import * as layers from '../../graph/layers/index.js';
import type { Tensor } from '../../graph/tensor.js';

/** The features of a network that is small enough to learn simple pictures from nothing in seconds. */
export function smallNetwork(image: Tensor, size: number): Tensor {
  let x = image;
  for (let stage = 1, side = size; stage === 1 || side > 4; stage++, side = Math.floor(side / 2)) {
    const filters = Math.min(8 << stage, 128);
    x = layers.conv2d({ name: `conv${stage}`, filters, kernelSize: 3, padding: 'same', useBias: false })(x);
    x = layers.relu()(layers.batchNorm({ name: `bn${stage}` })(x));
    x = layers.maxPool2d()(x);
  }
  return layers.globalAveragePool2d()(x);
}
