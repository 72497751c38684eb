// Johnson et al.'s fast style-transfer network, with reflect padding, instance norm and resize-convolution upsampling.
// This file also runs in Node.

import { layers, sequential } from 'wasmtrain';

const chain = (steps) => (x) => steps.reduce((result, step) => step(result), x);

function convolve(filters, kernelSize, strides = 1) {
  const mirror = layers.pad({ padding: (kernelSize - 1) / 2, mode: 'reflect' });
  return chain([mirror, layers.conv2d({ filters, kernelSize, strides })]);
}

const stage = (...window) => chain([convolve(...window), layers.instanceNorm(), layers.relu()]);

function residual() {
  const branch = chain([stage(128, 3), convolve(128, 3), layers.instanceNorm()]);
  return (x) => layers.add()([x, branch(x)]);
}

/** `size` is that of the square images, and a multiple of 4. */
export function styleTransfer({ size, interpolation = 'nearest', ...options }) {
  const resize = (side) => layers.resize({ height: side, width: side, interpolation });
  return sequential(
    { shape: [size, size, 3] },
    [
      stage(32, 9),
      stage(64, 3, 2),
      stage(128, 3, 2),
      ...Array.from({ length: 5 }, residual),
      resize(size / 2),
      stage(64, 3),
      resize(size),
      stage(32, 3),
      convolve(3, 9),
    ],
    { seed: 1, ...options },
  );
}

/** What is measured, on one image. Pixel loss stands in for the perceptual one, which is another network's work. */
export const PASSES = {
  inference: (model, image, signal) => model.predict(image, { batchSize: 1, signal }),
  'training step': (model, image, signal) => model.trainStep({ x: image, y: image }, { loss: 'mse', signal }),
};

export const noise = (size) => Float32Array.from({ length: size * size * 3 }, Math.random);
