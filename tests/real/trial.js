// Trains a small model that is described as data. trial.py does the same in PyTorch. This file also runs in a page.
//
// A trial is `{ list, x, y, sampleWeight, options, modelOptions }`: layers as `[kind, options]`, tensors, and the options
// of `fit` and of the model.
// A layer takes the one before it, or as `[kind, options, sources]` the layers at those places.

import { createModel, input, layers, ops } from 'wasmtrain';

/** So large that the old weight is lost in rounding, and a power of two, so that a step of SGD gives the gradient. */
const HUGE_RATE = 2 ** 30;

/** Multiplies each value by a weight of its own. As the first layer, its gradient shows that of the input. */
function gain({ name, shape }) {
  return (x) => ops.mul(x, ops.weight({ name: `${name}.weight`, shape, initializer: 'ones' }));
}

function graphOf({ list, x }) {
  const inputs = input({ shape: x.shape.slice(1) });
  const results = [];
  for (const [index, [kind, options, sources = [index - 1]]] of list.entries()) {
    const layer = { ...layers, gain }[kind]({ name: String(index), ...options });
    results.push(layer(...sources.map((place) => results[place] ?? inputs)));
  }
  return { inputs, outputs: results.at(-1) };
}

async function withModel(trial, work) {
  const model = await createModel(graphOf(trial), { seed: 1, threads: 2, ...trial.modelOptions });
  try {
    return await work(model);
  } finally {
    await model.dispose();
  }
}

export const initialWeights = (trial) => withModel(trial, (model) => model.getWeights());

export function runTrial(trial) {
  const { x, y, sampleWeight, options, weights } = trial;
  return withModel(trial, async (model) => {
    const fit = (changes) => model.fit({ x, y, sampleWeight }, { ...options, shuffle: false, ...changes });
    const optimizer = { type: 'sgd', learningRate: HUGE_RATE };
    await model.setWeights(weights);
    await fit({ optimizer, maxSteps: 1, schedule: undefined });
    const gradients = await model.getWeights();
    for (const [name, tensor] of Object.entries(gradients)) {
      tensor.data = tensor.data.map((value, index) => (weights[name].data[index] - value) / HUGE_RATE);
    }

    await model.setWeights(weights);
    const losses = [];
    await fit({ onStep: ({ loss }) => losses.push(loss) });
    return { gradients, losses, weights: await model.getWeights(), prediction: await model.predict(x) };
  });
}
