import { prepare } from './workloads.js';

/** The milliseconds that the engine gets to optimize its code, and that the profile then covers. */
const WARM_UP = 700;
const COVERED = 1000;

export default async function ({ name, threads }) {
  const { model, data, stepOptions } = await prepare(name, threads, 1);
  const over = async (milliseconds, step) =>
    model.profile(data, { ...stepOptions, steps: Math.ceil(milliseconds / step.milliseconds) });
  return {
    async profile() {
      const first = await model.profile(data, { ...stepOptions, steps: 1 });
      const { milliseconds, gflopsPerSecond, ops, layers } = await over(
        COVERED,
        first.milliseconds > WARM_UP ? first : await over(WARM_UP, first),
      );
      return { milliseconds, gflopsPerSecond, ops, layers };
    },
    close: () => model.dispose(),
  };
}
