// What timm's convolutional networks share. Their sizes are read from their tensors, so every width and depth loads.

import { arrayOf, count, positive, record } from '../../base/options.js';
import type { PretrainedWeights } from '../../formats/pretrained-weights.js';
import * as layers from '../../graph/layers/index.js';
import type { Activation } from '../../graph/settings.js';
import type { Tensor } from '../../graph/tensor.js';
import type { Config } from '../family.js';
import type { ImageFamily } from './family.js';

export function timmPreprocessing(config: Config): ReturnType<ImageFamily['preprocessing']> {
  const settings = record(config.pretrained_cfg, 'pretrained_cfg');
  const [, size] = arrayOf(count)(settings.input_size, 'input_size');
  return Promise.resolve({
    size,
    resizeTo: Math.floor(size / Math.min(1, positive(settings.crop_pct ?? 0.875, 'crop_pct'))),
    bicubic: settings.interpolation === 'bicubic',
    mean: settings.mean as number[],
    std: settings.std as number[],
  });
}

export interface ConvOptions {
  stride?: number;
  depthwise?: boolean;
  activation?: Activation;
}

export class TimmLayers {
  constructor(readonly weights: PretrainedWeights) {}

  filters(conv: string): number {
    return this.weights.find(`${conv}.weight`).shape[0];
  }

  conv(x: Tensor, name: string, { stride, depthwise, activation }: ConvOptions = {}): Tensor {
    const [filters, , kernelSize] = this.weights.find(`${name}.weight`).shape;
    const groups = depthwise ? filters : undefined;
    const useBias = this.weights.has(`${name}.bias`);
    const padding = kernelSize >> 1;
    return layers.conv2d({ name, filters, kernelSize, strides: stride, padding, groups, useBias, activation })(x);
  }

  convNorm(x: Tensor, conv: string, norm: string, { activation = 'linear', ...options }: ConvOptions = {}): Tensor {
    return layers.activation({ activation })(layers.batchNorm({ name: norm })(this.conv(x, conv, options)));
  }
}
