// The multiply-adds of the products in a training step, for one sample, by the direct algorithm. Nothing else counts:
// not norms, activations or the optimizer, and not what is computed twice to save memory.
//
// A product is done once going forward, once more for the gradient of its input if anything before it trains, and once
// more for the gradient of its weight if that trains.

import { sum } from './statistics.js';

/** All weights train. `first` is the part of the forward pass that reads the data, which needs no gradient. */
const trainAll = (forward, first) => 3 * forward - first;

export const timm = ({ forward, stem }) => trainAll(forward, stem);

export function mlp({ inputs, hidden, classes }) {
  const products = [...hidden, classes].map((width, index) => width * (hidden[index - 1] ?? inputs));
  return trainAll(sum(products), products[0]);
}

/** Two 3 x 3 convolutions, each with a pool that halves the sides, and two dense layers. */
export function cnn({ side, filters: [first, second], hidden, classes }) {
  const products = [
    side ** 2 * 9 * first,
    (side >> 1) ** 2 * 9 * first * second,
    (side >> 2) ** 2 * second * hidden,
    hidden * classes,
  ];
  return trainAll(sum(products), products[0]);
}

/** Scores and their mix of the values. A causal token sees itself and those before it, and only those count. */
const attention = (length, width, isCausal) => 2 * width * length * (isCausal ? (length + 1) / 2 : length);

/** Four square projections and a feed-forward part of four times the width. */
const block = ({ length, width }, isCausal) => 12 * length * width ** 2 + attention(length, width, isCausal);

export const gpt = (sizes) => 3 * (sizes.depth * block(sizes, true) + sizes.length * sizes.width * sizes.classes);

export const bert = (sizes) => 3 * (sizes.depth * block(sizes, false) + sizes.width * sizes.classes);

/** A frozen Llama with adapters on its queries and values. */
export function llamaLora({ length, depth, width, keyWidth, innerWidth, classes, rank }) {
  const queryKeyValue = width * (width + 2 * keyWidth);
  const frozen = depth * (queryKeyValue + width ** 2 + 3 * width * innerWidth) + width * classes;
  const adapters = depth * rank * (3 * width + keyWidth);
  // Nothing before the first attention trains, so its inputs and its keys need no gradient.
  const spared = length * (queryKeyValue + 2 * rank * width) + attention(length, width, true) / 2;
  return length * (2 * frozen + 3 * adapters) + 3 * depth * attention(length, width, true) - spared;
}
