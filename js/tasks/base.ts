// The pretrained model under a task: loading it, and saving a task with or without it.

import { describe, hasCode, reasonOf, WasmTrainError } from '../base/errors.js';
import { oneOf, readOptions, record, signal, text, urlOption, type Options, type Rules } from '../base/options.js';
import { fileName, readFiles, type Files } from '../formats/model-file.js';
import type { PretrainedWeights } from '../formats/pretrained-weights.js';
import { findWeight } from '../formats/stored-weights.js';
import type { Graph } from '../graph/graph.js';
import { bfloat16Weights, weightsOf } from '../graph/spec.js';
import { HUB_RULES, Repository, type HubOptions } from '../hub/repository.js';
import { openWeights } from '../hub/weights.js';
import { LOAD_RULES, openModelFile, restoreModel, type LoadOptions } from '../model/files/load.js';
import { writeWeights } from '../model/files/write-weights.js';
import { Session } from '../model/session.js';

export interface PretrainedOptions extends LoadOptions, HubOptions {}

export interface TaskLoadOptions extends PretrainedOptions {
  /** Where the pretrained model is now, for a task that was saved with `base: 'reference'`. */
  base?: string | URL;
}

export interface TaskSaveOptions {
  /** `'reference'` leaves out the weights that are still the pretrained ones, and `load` fetches those. */
  base?: 'include' | 'reference';
  signal?: AbortSignal;
}

/** @internal */
export const PRETRAINED_RULES = { ...LOAD_RULES, ...HUB_RULES };

/** Where a task's weights came from, and a hash of each as it was then. */
export interface Base {
  source: string;
  revision?: string;
  hashes: Record<string, string>;
  /** Its config.json and the like, for `exportPretrained`. */
  configs: Repository['configs'];
}

/** Turns a complaint about a value into one about the file that it came from. @internal */
export async function blamingFile<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!hasCode(error, 'INVALID_ARGUMENT')) throw error;
    throw new WasmTrainError('BAD_FILE', `${name} cannot be used: ${reasonOf(error)}.`);
  }
}

/** Makes `graph` the session's model, with every weight from `weights`. Those in bfloat16 start frozen. @internal */
export async function loadBase(
  session: Session,
  graph: Graph,
  repository: Repository,
  weights: PretrainedWeights,
  signal: AbortSignal | undefined,
): Promise<Base> {
  const narrow = bfloat16Weights(graph.spec);
  await blamingFile(`"${repository.source}"`, () =>
    session.define(graph, signal, ({ initializer, ...weight }) => {
      const staysNarrow = weights.find(weight.name, weight.shape).dtype === 'bfloat16' && narrow.has(weight.name);
      return staysNarrow ? { ...weight, dtype: 'bfloat16', frozen: true } : weight;
    }),
  );
  const stored = new Map([...session.info.weightShapes].map(([name, shape]) => [name, weights.find(name, shape)]));
  await writeWeights(session.engine, stored, signal);
  const hashes = await session.engine.call('hashWeights', [[...stored.keys()]], { signal });
  const { source, revision, configs } = repository;
  return { source, revision, hashes: Object.fromEntries(hashes), configs };
}

/** `settings` gives what the task needs besides its model, with its `type`. @internal */
export async function saveTask(
  session: Session,
  base: Base | undefined,
  settings: () => Record<string, unknown>,
  options: unknown,
  files?: Files,
): Promise<Uint8Array<ArrayBuffer>> {
  const given = readOptions(options, { base: oneOf('include', 'reference'), signal }, 'save');
  return session.read(given.signal, async (job) => {
    let names = [...session.info.weightShapes.keys()];
    if (base && given.base === 'reference') {
      // A run may change its trainable weights at any moment, so those are always kept.
      const frozen = weightsOf(session.graph.spec).filter(
        ({ name, follows }) => session.isEnding() || !session.rates.has(follows ?? name),
      );
      const hashes = await session.engine.call('hashWeights', [frozen.map(({ name }) => name)], { signal: job.signal });
      names = names.filter((name) => !hashes.has(name) || hashes.get(name) !== base.hashes[name]);
    }
    return session.encode(job.signal, { ...settings(), base }, names, files);
  });
}

function readBase(given: unknown): Base {
  const { source, revision, hashes, configs = {} } = record(given, 'base');
  const entries = Object.entries(record(hashes, 'base.hashes')).map(
    ([name, hash]) => [name, text(hash, name)] as const,
  );
  return {
    source: text(source, 'base.source'),
    revision: revision === undefined ? undefined : text(revision, 'base.revision'),
    hashes: Object.fromEntries(entries),
    configs: Object.fromEntries(
      Object.entries(record(configs, 'base.configs')).map(([name, config]) => [
        fileName(name, 'A name in base.configs'),
        record(config, name),
      ]),
    ),
  };
}

const TASK_LOAD_RULES = { ...PRETRAINED_RULES, base: urlOption };

/** Opens a file from `saveTask`. `make` checks the task's own settings, and builds it. `rules` adds options. @internal */
export async function loadTask<T, R extends Rules>(
  type: string,
  source: unknown,
  given: unknown,
  make: (
    session: Session,
    settings: Record<string, unknown>,
    base: Base | undefined,
    options: Options<typeof LOAD_RULES> & Options<R>,
    files: Files,
  ) => T | Promise<T>,
  rules?: R,
): Promise<T> {
  const options = readOptions(given, { ...TASK_LOAD_RULES, ...rules }, `${type}.load`) as Options<
    typeof TASK_LOAD_RULES
  > &
    Options<R>;
  const file = await openModelFile(source, options);
  const { task, graph, seed } = file.header;
  const { name } = file.source;
  if (task?.type !== type) {
    const [holds, loader] = task
      ? [`the task ${describe(task.type)}`, "that task's load"]
      : ['a plain model', 'loadModel'];
    throw new WasmTrainError('BAD_FILE', `${name} holds ${holds}, which ${type}.load cannot open. Use ${loader}.`);
  }
  const base = task.base === undefined ? undefined : await blamingFile(name, () => readBase(task.base));
  const leftOut = weightsOf(graph).flatMap((weight) => (base && !file.tensors.has(weight.name) ? [weight.name] : []));
  const repository =
    base &&
    leftOut.length > 0 &&
    (await Repository.open(options.base ?? base.source, { revision: base.revision, ...options }));
  const pretrained = repository ? await openWeights(repository, options.onProgress) : undefined;

  async function setUp(session: Session): Promise<T> {
    await restoreModel(session, file, options.signal, ({ name, shape }) =>
      pretrained && leftOut.includes(name) ? pretrained.find(name, shape) : findWeight(file, name, shape),
    );
    const hashes = await session.engine.call('hashWeights', [leftOut], { signal: options.signal });
    const changed = leftOut.find((weight) => hashes.get(weight) !== base?.hashes[weight]);
    if (repository && changed !== undefined) {
      const message = `"${repository.source}" is not the model that ${name} was tuned on: its "${changed}" differs. Pass the right "revision" or "base".`;
      throw new WasmTrainError('BAD_FILE', message);
    }
    const files = await blamingFile(name, () => readFiles(file));
    return blamingFile(name, () => make(session, task as Record<string, unknown>, base, options, files));
  }
  return Session.open(options, setUp, seed);
}
