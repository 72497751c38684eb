import { median, sleep, sum } from './statistics.js';
import { prepare } from './workloads.js';

/** A save holds back one update, and may slow the step after. */
const STEPS_NEAR_A_SAVE = 2;

/** Trains with default checkpointing. The cost is the time by which the steps near a save exceed the median step. */
export default async function (saves) {
  const { model, fit } = await prepare('resnet18');
  const stepTimes = [];
  const stepsAtSaves = [];
  await model.checkpointCallbacks.registerSave('txt', () => String(stepsAtSaves.push(stepTimes.length)));

  let isTraining = true;
  let longestSilence = 0;
  async function keepAsking() {
    while (isTraining) {
      const start = performance.now();
      await model.memory();
      if (stepTimes.length > 0) longestSilence = Math.max(longestSilence, performance.now() - start);
      await sleep(50);
    }
  }
  function onStep() {
    stepTimes.push(performance.now());
    if (stepTimes.length >= stepsAtSaves[saves - 1] + STEPS_NEAR_A_SAVE) model.stop();
  }
  const asking = keepAsking();
  const { checkpointError } = await fit({ epochs: 1000, checkpoint: { name: 'bench' }, onStep });
  isTraining = false;
  await asking;
  if (checkpointError) throw checkpointError;

  const durations = stepTimes.map((time, index) => time - stepTimes[Math.max(0, index - 1)]);
  const usual = median(durations);
  const slowed = stepsAtSaves.slice(0, saves).flatMap((step) => durations.slice(step, step + STEPS_NEAR_A_SAVE));
  return { share: (sum(slowed) - slowed.length * usual) / sum(durations), longestSilence };
}
