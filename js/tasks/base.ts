// The pretrained model under a task: loading it, and saving a task with or without it.

import { hasCode, WasmTrainError } from '../base/errors.js';
import { record, text } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import { fileName } from '../formats/model-file.js';
import type { PretrainedWeights } from '../formats/pretrained-weights.js';
import { findWeight } from '../formats/stored-weights.js';
import type { Graph } from '../graph/graph.js';
import { bfloat16Weights, weightsOf } from '../graph/spec.js';
import { locate, type HubOptions } from '../hub/place.js';
import type { Repository } from '../hub/repository.js';
import { keptRepositories, readRepository } from '../hub/revisions.js';
import { openWeights } from '../hub/weights.js';
import { restoreModel, type ModelFile } from '../model/files/load.js';
import { writeWeights } from '../model/files/write-weights.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import type { Base, TaskState } from './state.js';
import { encodeSummary, SUMMARY_FILE } from './teaching/summary.js';

/** Makes `graph` the session's model, with every weight from `weights`. Those in bfloat16 start frozen. */
export async function loadBase(
  session: Session,
  graph: Graph,
  repository: Repository,
  weights: PretrainedWeights,
  { signal, revision }: HubOptions & Transfer,
): Promise<Base> {
  const narrow = bfloat16Weights(graph.spec);
  await session.network.define(graph, signal, ({ initializer, ...weight }) => {
    const staysNarrow = weights.find(weight.name, weight.shape).dtype === 'bfloat16' && narrow.has(weight.name);
    return staysNarrow ? { ...weight, dtype: 'bfloat16', frozen: true } : weight;
  });
  const stored = new Map([...session.network.weightShapes].map(([name, shape]) => [name, weights.find(name, shape)]));
  await writeWeights(session.engine, stored, signal);
  const hashes = await session.engine.call('hashWeights', [[...stored.keys()]], { signal });
  const { source, folder, configs } = repository;
  return { source, revision, commit: folder.commit, hashes: Object.fromEntries(hashes), configs };
}

/** The task's file. With `byReference` it leaves out the weights that are still the pretrained ones. */
export async function encodeTask(state: TaskState, byReference: boolean, { signal }: Job) {
  const { type, description, settings, head, memory, base } = state;
  const { engine, network, calls } = state.session;
  let names = network.weights;
  if (base && byReference) {
    // A run may change its trainable weights at any time, so those are always kept.
    const frozen = weightsOf(network.graph.spec).filter((weight) => calls.isEnding() || !network.isTrained(weight));
    const hashes = await engine.call('hashWeights', [frozen.map(({ name }) => name)], { signal });
    names = names.filter((name) => !hashes.has(name) || hashes.get(name) !== base.hashes[name]);
  }
  const task = {
    type,
    head: description.head ? undefined : head?.settings,
    ...settings,
    base: base && { ...base, download: undefined },
  };
  const files = new Map(state.files);
  if (memory.summary) files.set(SUMMARY_FILE, encodeSummary(memory.summary));
  return network.encode(signal, task, names, files);
}

export function readBase(given: unknown): Base {
  const { source, revision, commit, hashes, configs = {} } = record(given, 'base');
  const entries = Object.entries(record(hashes, 'base.hashes')).map(
    ([name, hash]) => [name, text(hash, name)] as const,
  );
  return {
    source: text(source, 'base.source'),
    revision: revision === undefined ? undefined : text(revision, 'base.revision'),
    commit: commit === undefined ? undefined : text(commit, 'base.commit'),
    hashes: Object.fromEntries(entries),
    configs: Object.fromEntries(
      Object.entries(record(configs, 'base.configs')).map(([name, config]) => [
        fileName(name, 'A name in base.configs'),
        record(config, name),
      ]),
    ),
  };
}

/** Puts the whole of a saved task into a session. What the file leaves to its base must have the hashes that it gives. */
export async function restoreTask(
  session: Session,
  file: ModelFile,
  base: Base | undefined,
  options: HubOptions & Transfer & { base?: string | URL },
): Promise<void> {
  const { signal, onProgress } = options;
  const leftOut = weightsOf(file.header.graph).flatMap(({ name }) => (file.tensors.has(name) ? [] : [name]));
  if (!base || leftOut.length === 0) return restoreModel(session, file, signal);

  const placeAt = (revision?: string) => locate(options.base ?? base.source, { ...options, revision });
  const place = await placeAt(options.revision ?? base.revision);
  const restoreFrom = async (repository: Repository): Promise<void> => {
    const pretrained = await openWeights(repository, onProgress);
    await restoreModel(session, file, signal, ({ name, shape }) =>
      leftOut.includes(name) ? pretrained.find(name, shape) : findWeight(file, name, shape),
    );
    const hashes = await session.engine.call('hashWeights', [leftOut], { signal });
    const changed = leftOut.find((weight) => hashes.get(weight) !== base.hashes[weight]);
    if (changed === undefined) return;
    const message = `"${repository.source}" is not the model that ${file.source.name} was tuned on: its "${changed}" differs. Pass the right "revision" or "base".`;
    throw new WasmTrainError('BAD_FILE', message);
  };
  const succeeds = (attempt: Promise<void>): Promise<boolean> =>
    attempt.then(
      () => true,
      (error: unknown) => {
        if (hasCode(error, 'BAD_FILE', 'NOT_FOUND')) return false;
        throw error;
      },
    );

  // The hashes prove a copy right, so one in the cache needs no word from the server.
  for (const kept of await keptRepositories(place, signal)) if (await succeeds(restoreFrom(kept))) return;
  // A mirror may have the weights, but not their commit.
  const commit = place.isOnHub && options.revision === undefined ? base.commit : undefined;
  if (commit && (await succeeds(readRepository(await placeAt(commit), options, restoreFrom)))) return;
  return readRepository(place, options, restoreFrom);
}
