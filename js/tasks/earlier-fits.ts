// A later fit starts from what earlier ones made of a task: labels, columns, weights. While it is unfinished, that task
// is kept beside its checkpoint, so that the same call on a new instance can carry it on.

import { ignore } from '../base/async.js';
import { joinBytes, sourceOf } from '../base/bytes.js';
import { hasCode } from '../base/errors.js';
import { orderedJson } from '../base/json.js';
import { readFiles } from '../formats/model-file.js';
import { Graph } from '../graph/graph.js';
import { ZEROS } from '../graph/settings.js';
import { weightsOf } from '../graph/spec.js';
import { LARGEST_SIDE_FILE } from '../model/checkpoints/side-files.js';
import { StoreLocation } from '../model/checkpoints/store-location.js';
import { readModelFile, weightIn, type ModelFile } from '../model/files/load.js';
import { writeWeights } from '../model/files/write-weights.js';
import type { Training } from '../model/fit-options.js';
import type { Job } from '../model/job.js';
import type { FitResult } from '../protocol/reports.js';
import { encodeTask, readBase } from './base.js';
import type { TaskState } from './state.js';
import { findStoredWork, type StoredWork } from './stored-work.js';
import type { Undo } from './undo.js';

const TITLE = 'task-';

/** A new instance may lack labels that the call counts on, and then does not get as far as the checkpoint. */
const isRefusal = (error: unknown): boolean => hasCode(error, 'CHECKPOINT_MISMATCH', 'INVALID_ARGUMENT');

const open = (bytes: Uint8Array): Promise<ModelFile> => readModelFile(sourceOf(bytes, 'The stored task'));

/** Stores the task as a new run finds it, if it has been trained. */
export async function keepStart(state: TaskState, work: StoredWork, job: Job): Promise<void> {
  if (work.isPending) return;
  try {
    await work.files.remove(TITLE);
    if ((await job.call('updates')) === 0) return;
    const bytes = await state.session.calls.inTurn(job, () => encodeTask(state, true, job));
    for (let part = 0; part * LARGEST_SIDE_FILE < bytes.length; part++) {
      const piece = bytes.slice(part * LARGEST_SIDE_FILE, (part + 1) * LARGEST_SIDE_FILE);
      await work.files.write(TITLE + String(part).padStart(5, '0'), piece);
    }
  } catch (error) {
    work.warn(error);
  }
}

async function readStart({ files }: StoredWork): Promise<ModelFile> {
  const parts: Uint8Array[] = [];
  for (const key of await files.keys(TITLE)) parts.push((await files.read(key)) ?? new Uint8Array());
  return open(joinBytes(parts));
}

/** Gives the model the graph of a file, and the weights that it holds. The others stay. */
async function putInto({ session: { engine, network } }: TaskState, file: ModelFile): Promise<void> {
  const graph = Graph.from(file.header.graph);
  const held = weightsOf(graph.spec).filter(({ name }) => file.tensors.has(name));
  await network.define(graph, undefined, (weight) =>
    file.tensors.has(weight.name) ? { ...weight, initializer: ZEROS } : weight,
  );
  await writeWeights(engine, new Map(held.map((weight) => [weight.name, weightIn(file, weight)])));
  await engine.call('setUpdates', [file.header.updates]);
}

/** Whether the task is just as it was opened, and of the kind and the base that `start` grew from. */
async function isOriginOf({ type, base, session }: TaskState, start: ModelFile, job: Job): Promise<boolean> {
  const saved = start.header.task;
  if (saved?.type !== type || (await job.call('updates')) > 0) return false;
  if (!base || !saved.base) return !base && !saved.base;
  const hashes = Object.fromEntries(await job.call('hashWeights', session.network.weights));
  return [hashes, readBase(saved.base).hashes].every((each) => orderedJson(each) === orderedJson(base.hashes));
}

/** Makes a new instance the task that the unfinished run started from. Gives undefined if there is no such task. */
async function adoptStart(state: TaskState, options: Training, job: Job): Promise<Undo | undefined> {
  const { network } = state.session;
  const work = await findStoredWork(state.session, options, job.signal);
  const start = work?.isPending ? await readStart(work).catch(ignore) : undefined;
  if (!start || !(await isOriginOf(state, start, job))) return undefined;

  const staying = new Set(weightsOf(start.header.graph).flatMap(({ name }) => (start.tensors.has(name) ? [] : [name])));
  const own = await open(
    await network.encode(
      job.signal,
      undefined,
      network.weights.filter((name) => !staying.has(name)),
    ),
  );
  const before = { ...state };
  const { rates } = network;
  await putInto(state, start);
  Object.assign(state, await state.reopen(start.header.task ?? {}, await readFiles(start)));
  return async () => {
    await putInto(state, own);
    await network.setRates(rates);
    Object.assign(state, before);
  };
}

/** A run that has ended needs its start no more. */
async function dropStart({ session }: TaskState, options: Training): Promise<void> {
  const { name, store } = options.checkpoint as NonNullable<Training['checkpoint']>;
  await session.calls.asJob(undefined, ({ signal }) =>
    new StoreLocation(store).withLock(name, session.calls, async () => {
      const work = await findStoredWork(session, { ...options, checkpoint: { name, store } }, signal);
      if (work && !work.isPending) await work.files.remove(TITLE);
    }),
  );
}

async function fitOrAdopt(state: TaskState, options: Training, fit: () => Promise<FitResult>): Promise<FitResult> {
  const { calls } = state.session;
  try {
    return await fit();
  } catch (refusal) {
    const undo =
      isRefusal(refusal) && (await calls.change('fit', options.signal, (job) => adoptStart(state, options, job)));
    if (!undo) throw refusal;
    return fit().catch(async (error: unknown) => {
      if (!isRefusal(error)) throw error;
      await calls.change('fit', undefined, async () => undo());
      throw refusal;
    });
  }
}

/** Calls `fit`, and if that is refused for want of earlier fits, once more with what they left. */
export async function withEarlierFits(
  state: TaskState,
  options: Training,
  fit: () => Promise<FitResult>,
): Promise<FitResult> {
  if (!options.checkpoint || options.replicas?.rank) return fit();
  const result = await fitOrAdopt(state, options, fit);
  await dropStart(state, options).catch(ignore);
  return result;
}
