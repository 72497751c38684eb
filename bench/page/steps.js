import { engineInfo } from 'wasmtrain';
import { measureLimit } from './limit.js';
import { median } from './statistics.js';
import { prepare, timeSteps, WORKLOADS } from './workloads.js';

/** The median step of a warm model, beside the better of the limits measured just before and after. */
export default async function ({ name, threads }) {
  const { gflop, steps } = WORKLOADS[name];
  const { fit } = await prepare(name, threads);
  await timeSteps(fit, Math.floor(steps / 4));
  const before = await measureLimit();
  const milliseconds = median(await timeSteps(fit, steps));
  const limit = Math.max(before, await measureLimit());
  return { build: (await engineInfo()).build, milliseconds, speed: (1000 * gflop) / milliseconds, limit };
}
