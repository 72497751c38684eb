// A site may publish new weights while a run is unfinished. The run then goes back to those that it began with.

import { hasCode, WasmTrainError } from '../base/errors.js';
import type { Manifest } from '../checkpoint/manifest.js';
import { OLD_REVISION } from '../hub/old-downloads.js';
import { pendingRun } from '../model/checkpoints/newest.js';
import { writeWeights } from '../model/files/write-weights.js';
import type { Job } from '../model/job.js';
import type { Base, TaskState } from './state.js';

/** What a checkpoint records of the task's pretrained model. */
export function nameOfBase({ base }: TaskState): Manifest['base'] {
  return base?.download && { source: base.source, revision: base.download.revision };
}

function orIfGone(error: unknown): undefined {
  if (hasCode(error, 'NOT_FOUND', 'NETWORK')) return undefined;
  throw error;
}

/** The pretrained weights, if the task is still as it was opened. */
async function untouchedWeights({ session, head }: TaskState, { hashes }: Base, job: Job) {
  if ((await job.call('updates')) > 0) return undefined;
  const names = session.network.weights.filter((name) => name in hashes);
  const now = await job.call('hashWeights', names);
  const untouched = names.filter((name) => now.get(name) === hashes[name]);
  return names.every((name) => untouched.includes(name) || head?.weights.includes(name)) ? untouched : undefined;
}

/** 0.1.0 named none, and never replaced what it had cached. */
function revisionOf({ base, starts }: Manifest, source: string): string | undefined {
  if (!starts && !base) return OLD_REVISION;
  return base?.source === source ? base.revision : undefined;
}

/**
 * Has each `fit` of an untrained task start from the revision that its unfinished run names, or else from the one that
 * was loaded. Where that cannot be had, the checkpoint's own comparison has the last word.
 */
export function followRuns(state: TaskState): void {
  const { base, session } = state;
  const { engine, network, calls } = session;
  if (!base?.download) return;
  const { source, download } = base;
  const loaded = download.revision;

  session.beforeFit = async (options, job) => {
    const run = await pendingRun(options, job.signal);
    const revision = (run && revisionOf(run, source)) ?? loaded;
    const names = revision !== download.revision && (await untouchedWeights(state, base, job));
    const other = names && (await download.open(revision, job.signal).catch(orIfGone));
    if (!other) return;
    const { weights, commit, configs, isAlike } = other;
    if (!isAlike) {
      const message = `"${source}" has changed in more than its weights since this run began. To carry it on, pass revision: "${revision}" to fromPretrained. Or pass resume: false to start again.`;
      throw new WasmTrainError('CHECKPOINT_MISMATCH', message);
    }
    await calls.inTurn(job, async () => {
      const shapes = network.weightShapes;
      await writeWeights(engine, new Map(names.map((name) => [name, weights.find(name, shapes.get(name))])));
      const hashes = Object.fromEntries(await engine.call('hashWeights', [names]));
      Object.assign(base, { commit, configs, hashes: { ...base.hashes, ...hashes } });
      download.revision = revision;
    });
  };
}
