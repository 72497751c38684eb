// The pretrained model under a task: loading it, and saving a task with or without it.

import { hasCode, WasmTrainError } from '../base/errors.js';
import { record, rule, text } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import type { WeightType } from '../base/shape.js';
import { fileName } from '../formats/model-file.js';
import type { PretrainedWeights } from '../formats/pretrained-weights.js';
import { weightTypes } from '../formats/weight-types.js';
import type { Graph } from '../graph/graph.js';
import { narrowWeights, weightsOf } from '../graph/spec.js';
import { locate, type HubOptions, type Place } from '../hub/place.js';
import type { Repository } from '../hub/repository.js';
import { keptRepositories, readRepository } from '../hub/revisions.js';
import { openWeights } from '../hub/weights.js';
import { declaredType, restoreModel, weightIn, type ModelFile } from '../model/files/load.js';
import { writeWeights } from '../model/files/write-weights.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import type { Base, TaskState } from './state.js';
import { encodeSummary, SUMMARY_FILE } from './teaching/summary.js';

export interface Finding extends HubOptions, Transfer {
  file?: string;
}

export const modelFile = rule<string>(
  "the path of a GGUF file in the model's folder",
  (value) => typeof value === 'string' && /^(\w[\w.+-]*\/)*\w[\w.+-]*\.gguf$/i.test(value),
);

/** How a kind of task gets from what a caller names to a model's folder. */
export interface ModelFinder {
  locate(given: unknown, options: Finding): Promise<Place>;
  open(repository: Repository, onProgress: Transfer['onProgress']): Promise<Repository>;
}

export const FOLDERS: ModelFinder = {
  locate: (given, options) => locate(given, options),
  open: (repository) => Promise.resolve(repository),
};

/** Chooses the type that a frozen weight has in memory, in the place of its file's. */
export type TypeChoice = (name: string, shape: number[]) => WeightType | undefined;

export interface BaseModel {
  repository: Repository;
  weights: PretrainedWeights;
  typeOf?: TypeChoice;
}

/** Makes `graph` the session's model, with every weight from `weights`. Those of a narrow type start frozen. */
export async function loadBase(
  session: Session,
  graph: Graph,
  { repository, weights, typeOf }: BaseModel,
  { signal, revision, file }: Finding,
): Promise<Base> {
  const narrow = narrowWeights(graph.spec);
  const types: Record<string, WeightType> = {};
  await session.network.define(graph, signal, ({ initializer, ...weight }) => {
    const { shape, keptAs, isTransposed } = weights.find(weight.name, weight.shape);
    const dtype = narrow.has(weight.name) && !isTransposed ? (typeOf?.(weight.name, shape) ?? keptAs) : undefined;
    if (!dtype) return weight;
    types[weight.name] = dtype;
    return { ...weight, dtype, frozen: true };
  });
  const stored = new Map([...session.network.weightShapes].map(([name, shape]) => [name, weights.find(name, shape)]));
  await writeWeights(session.engine, stored, signal);
  const hashes = await session.engine.call('hashWeights', [[...stored.keys()]], { signal });
  const { source, folder, configs } = repository;
  return { source, revision, commit: folder.commit, file, hashes: Object.fromEntries(hashes), types, configs };
}

/** The task's file. With `byReference` it leaves out the weights that are still the pretrained ones. */
export async function encodeTask(state: TaskState, byReference: boolean, { signal }: Job) {
  const { type, description, settings, head, memory, shelf, base } = state;
  const { engine, network, calls } = state.session;
  let names = network.weights;
  if (base && byReference) {
    // A run may change its trainable weights at any time, so those are always kept.
    const frozen = weightsOf(network.graph.spec).filter((weight) => calls.isEnding() || !network.isTrained(weight));
    const hashes = await engine.call('hashWeights', [frozen.map(({ name }) => name)], { signal });
    names = names.filter((name) => !hashes.has(name) || hashes.get(name) !== base.hashes[name]);
  }
  const files = new Map(state.files);
  const task = {
    type,
    head: description.head ? undefined : head?.settings,
    ...settings,
    base: base && { ...base, download: undefined },
    adapters: shelf.save(files),
  };
  if (memory.summary) files.set(SUMMARY_FILE, encodeSummary(memory.summary));
  return network.encode(signal, task, names, files);
}

export function readBase(given: unknown): Base {
  const { source, revision, commit, file, hashes, types = {}, configs = {} } = record(given, 'base');
  const entries = Object.entries(record(hashes, 'base.hashes')).map(
    ([name, hash]) => [name, text(hash, name)] as const,
  );
  return {
    source: text(source, 'base.source'),
    revision: revision === undefined ? undefined : text(revision, 'base.revision'),
    commit: commit === undefined ? undefined : text(commit, 'base.commit'),
    file: file === undefined ? undefined : modelFile(file, 'base.file'),
    hashes: Object.fromEntries(entries),
    types: weightTypes(types, 'base.types'),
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
  finder: ModelFinder,
  options: Finding & { base?: unknown },
): Promise<void> {
  const { signal, onProgress } = options;
  const leftOut = weightsOf(file.header.graph).flatMap(({ name }) => (file.tensors.has(name) ? [] : [name]));
  if (!base || leftOut.length === 0) return restoreModel(session, file, signal);

  const placeAt = (revision?: string) =>
    finder.locate(options.base ?? base.source, { file: base.file, ...options, revision });
  const place = await placeAt(options.revision ?? base.revision);
  const restoreFrom = async (repository: Repository): Promise<void> => {
    const pretrained = await openWeights(await finder.open(repository, onProgress), onProgress);
    await restoreModel(session, file, signal, (weight) => {
      if (!leftOut.includes(weight.name)) return weightIn(file, weight);
      const stored = pretrained.find(weight.name, weight.shape);
      // A base that was quantized on its way in is quantized again.
      return {
        ...stored,
        keptAs: stored.isTransposed ? undefined : (declaredType(file, weight.name) ?? stored.keptAs),
      };
    });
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
