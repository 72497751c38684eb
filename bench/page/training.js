import { prepare, WORKLOADS } from './workloads.js';

/** About a fifth of a second, beside which the messages that start and end a round weigh nothing. */
const GFLOP_PER_ROUND = 6;
const MOST_STEPS_PER_ROUND = 128;

/** One long `fit`, of which each round is an epoch. It rests in `onEpoch` until the next round is asked for. */
export default async function ({ name, threads }) {
  const steps = Math.min(MOST_STEPS_PER_ROUND, Math.ceil(GFLOP_PER_ROUND / WORKLOADS[name].gflop));
  const { model, fit } = await prepare(name, threads, steps);
  let running, resume, endRound;
  function onEpoch(report) {
    endRound(report);
    return new Promise((resolve) => (resume = resolve));
  }
  return {
    async round() {
      const ended = new Promise((resolve) => (endRound = resolve));
      const start = performance.now();
      running ??= fit({ epochs: 10_000, onEpoch });
      resume?.();
      const { loss } = await Promise.race([ended, running]);
      return { milliseconds: (performance.now() - start) / steps, loss };
    },
    close: () => model.dispose(),
  };
}
