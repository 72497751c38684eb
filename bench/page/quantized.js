// Times a step of each setting in turn. A ratio is the median of those within each round.

import { TextGenerator } from 'wasmtrain/text';
import { median } from './statistics.js';

const LENGTH = 256;

async function prepare(id, threads, { quantize, memoryLimit }) {
  const writer = await TextGenerator.fromPretrained(id, { hubUrl: '/hub', threads, quantize, seed: 1 });
  // It adds the adapter, and warms the kernels up.
  await writer.fit('To be, or not to be, that is the question.', { maxSteps: 1, memoryLimit });
  const ids = Array.from({ length: LENGTH + 1 }, (_, place) => 100 + 37 * place);
  const data = { x: [ids.slice(0, -1)], y: [ids.slice(1)] };
  return { writer, step: () => writer.model.trainStep(data, { loss: 'crossEntropy', memoryLimit }) };
}

export default async function ({ id, settings, threads, rounds }) {
  const runs = [];
  for (const setting of settings) runs.push({ ...(await prepare(id, threads, setting)), times: [] });
  for (let round = 0; round < rounds; round++) {
    for (const { step, times } of runs) {
      const start = performance.now();
      await step();
      times.push((performance.now() - start) / 1000);
    }
  }
  return Promise.all(
    runs.map(async ({ writer, times }) => ({
      seconds: median(times),
      ratios: runs.map((other) => median(times.map((time, round) => time / other.times[round]))),
      heapBytes: (await writer.model.memory()).heapBytes,
    })),
  );
}
