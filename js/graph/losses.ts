// Adds a loss to a model's graph.

import type { Tensor } from './tensor.js';

export const LOSS_NAMES = ['crossEntropy', 'binaryCrossEntropy', 'mse', 'mae', 'huber'] as const;

/** A function is traced once, and gives one value for each sample; more are averaged. */
export type Loss = (typeof LOSS_NAMES)[number] | ((output: Tensor, target: Tensor) => Tensor);

/** With several outputs, one loss for them all, or one by name for each that has a target. */
export type Losses = Loss | Record<string, Loss>;
