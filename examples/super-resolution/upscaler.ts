// The network, its training and its score. Pixels run from 0 to 255 throughout.

import { createModel, input, layers, type FitOptions, type Tensor } from 'wasmtrain';
import { halve, join, SIDE, SMALL_SIDE, type Patch } from './patches.js';

export type Upscaler = Awaited<ReturnType<typeof createUpscaler>>;

/** The padding is fused into the convolution, so the padded image never exists. */
function convolve(x: Tensor): Tensor {
  const padded = layers.pad({ padding: 1, mode: 'reflect' })(x);
  return layers.conv2d({ filters: 32, kernelSize: 3, activation: 'relu' })(padded);
}

/** It learns only the detail that bilinear resizing misses, and starts with none. */
export function createUpscaler() {
  const small = input({ shape: [SMALL_SIDE, SMALL_SIDE, 3] });
  const bilinear = layers.resize({ height: SIDE, width: SIDE })(small);
  const features = convolve(convolve(convolve(layers.rescale({ scale: 1 / 64, offset: -2 })(small))));
  const enlarge = layers.conv2dTranspose({
    filters: 3,
    kernelSize: 4,
    strides: 2,
    padding: 'same',
    useBias: false,
    kernelInitializer: 'zeros',
  });
  const learned = layers.add()([bilinear, layers.rescale({ scale: 16 })(enlarge(features))]);
  return createModel({ inputs: small, outputs: { bilinear, learned } }, { seed: 1 });
}

export function train(upscaler: Upscaler, patches: Patch[], options?: FitOptions) {
  return upscaler.fit(
    { x: join(patches.map(halve)), y: { learned: join(patches) } },
    {
      loss: { learned: 'mse' },
      optimizer: { type: 'adam', learningRate: 3e-3 },
      schedule: { type: 'cosine', warmupSteps: 20 },
      batchSize: 4,
      maxSteps: 1000,
      ...options,
    },
  );
}

export interface Enlargement {
  /** The patches, end to end. */
  pixels: Uint8ClampedArray;
  /** The peak signal-to-noise ratio in decibels, over all of them. */
  psnr: number;
}

function score(predicted: Float32Array, originals: Uint8Array): Enlargement {
  const pixels = new Uint8ClampedArray(predicted);
  const squares = pixels.reduce((sum, value, index) => sum + (value - originals[index]) ** 2, 0);
  return { pixels, psnr: 10 * Math.log10(255 ** 2 / (squares / pixels.length)) };
}

/** Halves the patches, and enlarges them again both ways. */
export async function compare(upscaler: Upscaler, patches: Patch[]) {
  const { bilinear, learned } = await upscaler.predict(join(patches.map(halve)), { batchSize: 8 });
  const originals = join(patches);
  return { bilinear: score(bilinear.data, originals), learned: score(learned.data, originals) };
}
