import { roundOf } from './rounds.js';
import { prepare } from './workloads.js';

/** Rounds of `predict` on one batch. */
export default async function ({ name, threads }) {
  const { model, data, options } = await prepare(name, threads, 1);
  return {
    round: roundOf(async () => void (await model.predict(data.x, { batchSize: options.batchSize }))),
    close: () => model.dispose(),
  };
}
