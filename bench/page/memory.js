// The estimate of one workload's memory, and its heap after one step and after three.

import { noise, styleTransfer } from './style-transfer.js';
import { prepare } from './workloads.js';

async function prepareStyleTransfer(threads) {
  const image = noise(512);
  const model = await styleTransfer({ size: 512, seed: 1, threads });
  return { model, data: { x: image, y: image }, options: { loss: 'mse', batchSize: 1 } };
}

export default async function ({ name, threads }) {
  const { model, data, options } = await (name === 'style' ? prepareStyleTransfer(threads) : prepare(name, threads));
  const estimate = await model.estimateMemory(options, data);
  let first;
  await model.fit(data, { ...options, maxSteps: 3, onStep: () => (first ??= model.memory()) });
  const heaps = {
    estimate: estimate.heapBytes,
    first: (await first).heapBytes,
    last: (await model.memory()).heapBytes,
  };
  await model.dispose();
  return heaps;
}
