import { WORKLOADS } from './catalog.js';
import { readSplit } from './fashion-mnist.js';
import { cnn } from './models.js';
import { median } from './statistics.js';

const BATCH_SIZE = 128;
const ROUNDS = 3;

const firstOf = ({ x, y }, count) => ({ x: x.subarray(0, count * 28 * 28), y: y.subarray(0, count) });

/** Trains a new model. `fit` is in seconds, with the start of the workers and the copy of the data. */
async function train(data, options, dropout) {
  const model = await cnn({ ...WORKLOADS.cnn.sizes, dropout }, { seed: 1 });
  const losses = [];
  const times = [];
  const onStep = (report) => (losses.push(report.loss), times.push(performance.now()), options.onStep?.(report));
  try {
    const began = performance.now();
    await model.fit(data, { loss: 'crossEntropy', batchSize: BATCH_SIZE, ...options, onStep });
    const fit = (performance.now() - began) / 1000;
    const step = median(times.slice(1).map((time, index) => time - times[index]));
    return { fit, step, losses, weights: Object.values(await model.getWeights()).flatMap(({ data }) => [...data]) };
  } finally {
    await model.dispose();
  }
}

/** Five steps to an epoch, the last of them with 77 samples. */
async function compareResults(all) {
  const run = (options) => train(firstOf(all, 4 * BATCH_SIZE + 77), { epochs: 2, ...options }, 0.25);
  const alone = await run({});
  const group = await run({ replicas: 2 });
  const controller = new AbortController();
  const checkpoint = { name: 'replicas' };
  const onStep = ({ step }) => step === 3 && controller.abort();
  await run({ replicas: 2, checkpoint, signal: controller.signal, onStep }).catch(() => {});
  const resumed = await run({ replicas: 2, checkpoint });
  return {
    lossGap: Math.max(...alone.losses.map((loss, index) => Math.abs(loss - group.losses[index]))),
    resumesExactly:
      resumed.losses.length <= 7 && resumed.weights.every((value, index) => value === group.weights[index]),
  };
}

/** One worker and two replicas take turns, and each figure is the median of the rounds. */
export default async function ({ steps }) {
  const all = await readSplit('train');
  const results = await compareResults(all); // which also warms the code up
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push([await train(all, { maxSteps: steps }), await train(all, { maxSteps: steps, replicas: 2 })]);
  }
  const mediansOf = (side) => ({
    step: median(rounds.map((round) => round[side].step)),
    fit: median(rounds.map((round) => round[side].fit)),
  });
  const alone = mediansOf(0);
  const group = mediansOf(1);
  return { alone, group, ...results };
}
