// Trains a small model that is described as data. trial.py does the same in PyTorch. This file also runs in a page.
//
// A trial is `{ list, x, y, sampleWeight, options }`: layers as `[kind, options]`, tensors, and the options of `fit`.

import { layers, sequential } from 'wasmtrain';

/** So large that the old weight is lost in rounding, and a power of two, so that a step of SGD gives the gradient. */
const HUGE_RATE = 2 ** 30;

async function withModel({ list, x }, work) {
  const stack = list.map(([kind, options], index) => layers[kind]({ name: String(index), ...options }));
  const model = await sequential({ shape: x.shape.slice(1) }, stack, { seed: 1, threads: 2 });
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
