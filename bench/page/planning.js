import { engineInfo } from 'wasmtrain';
import { samplesOf } from './catalog.js';
import { gpt } from './models.js';
import { median, percentile, sleep } from './statistics.js';

/** So narrow that a step is nothing beside its plan. */
const SIZES = { length: 4, width: 4, heads: 1, classes: 4 };
const DEPTHS = [48, 480];
const ROUNDS = 15;
const TRIALS = 100;

const data = samplesOf({ family: 'gpt', sizes: SIZES }, 1);
const options = { loss: 'crossEntropy' };

/** The loss's graph, the core's graph, shapes, gradients and the arena, as `fit` makes them. */
async function timePlan(model) {
  const start = performance.now();
  await model.estimateMemory(options, data);
  return performance.now() - start;
}

/** Aborts at times that are spread evenly from the call to its first step. */
async function timeAborts(model) {
  const starts = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    await model.fit(data, options);
    starts.push(performance.now() - start);
  }
  const delays = [];
  for (let trial = 0; trial < TRIALS; trial++) {
    const controller = new AbortController();
    const running = model.fit(data, { ...options, epochs: 1e6, signal: controller.signal }).catch((error) => error);
    await sleep(Math.random() * median(starts));
    const start = performance.now();
    controller.abort();
    const outcome = await running;
    delays.push(performance.now() - start);
    if (outcome !== controller.signal.reason) throw outcome;
  }
  return delays;
}

export default async function () {
  const models = await Promise.all(DEPTHS.map((depth) => gpt({ ...SIZES, depth }, { seed: 1, threads: 1 })));
  const rounds = models.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, model] of models.entries()) rounds[index].push(await timePlan(model));
  }
  const p95 = percentile(await timeAborts(models[0]), 0.95);
  return { mode: (await engineInfo()).cancelMode, depths: DEPTHS, times: rounds.map(median), p95 };
}
