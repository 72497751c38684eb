// A task's `fit` changes its model before it trains: a new head, an adapter, thawed weights.

import { ignore } from '../base/async.js';
import { hasCode, invalid, type ErrorCode } from '../base/errors.js';
import { estimate, type Estimating, type Outline } from '../model/estimate.js';
import type { Training } from '../model/fit-options.js';
import type { Prepared } from '../model/fit.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import type { FitResult, MemoryInfo } from '../protocol/reports.js';

export type Undo = () => Promise<void>;

const REFUSALS: ErrorCode[] = ['INVALID_ARGUMENT', 'NON_FINITE', 'OUT_OF_MEMORY', 'CHECKPOINT_MISMATCH', 'UNSUPPORTED'];

/** If the run is refused before its first update, what `prepare` put in `undos` runs backwards, and no trace is left. */
export async function fitOrUndo(
  session: Session,
  options: Training,
  prepare: (job: Job, undos: Undo[]) => Promise<Prepared>,
): Promise<FitResult> {
  const undos: Undo[] = [];
  let updates: number | undefined;
  try {
    return await session.fit(options, async (job) => {
      const { rates } = session;
      undos.push(() => session.setRates(rates));
      updates = await session.engine.call('updates', []);
      return prepare(job, undos);
    });
  } catch (error) {
    const undoAll = async (): Promise<void> => {
      if ((await session.engine.call('updates', [])) === updates) for (const undo of undos.reverse()) await undo();
    };
    if (hasCode(error, ...REFUSALS)) await session.change('fit', undefined, undoAll).catch(ignore);
    throw error;
  }
}

/** `outline` may add a head or an adapter, as `fit` would, and all that it puts in `undos` is undone. */
export function estimateAndUndo(
  session: Session,
  options: Estimating,
  outline: (undos: Undo[], job: Job) => Promise<Outline>,
): Promise<MemoryInfo> {
  return session.change('estimateMemory', options.signal, async (job) => {
    const { rates } = session;
    const undos: Undo[] = [() => session.setRates(rates)];
    try {
      return await estimate(session, job, options, await outline(undos, job));
    } finally {
      for (const undo of undos.reverse()) await undo();
    }
  });
}

/** `lora` options imply that way to tune. */
export function chooseTune<T extends string>(options: { tune?: T; lora?: unknown }, usual: T): T | 'lora' {
  const { tune = options.lora ? 'lora' : usual } = options;
  if (options.lora && tune !== 'lora') throw invalid(`The option "lora" goes with tune: "lora", not "${tune}".`);
  return tune;
}

/** Enough passes that even a handful of examples gets `steps` updates. */
export function epochsFor(examples: number, batchSize: number, fewest: number, steps: number): number {
  return Math.max(fewest, Math.ceil(steps / Math.ceil(examples / batchSize)));
}
