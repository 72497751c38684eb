// The pretrained model under a task: loading it, and saving a task with or without it.

import { WasmTrainError } from '../base/errors.js';
import { record, text } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import { fileName } from '../formats/model-file.js';
import type { PretrainedWeights } from '../formats/pretrained-weights.js';
import { findWeight } from '../formats/stored-weights.js';
import type { Graph } from '../graph/graph.js';
import { bfloat16Weights, weightsOf } from '../graph/spec.js';
import { Repository, type HubOptions } from '../hub/repository.js';
import { openWeights } from '../hub/weights.js';
import { restoreModel, type ModelFile } from '../model/files/load.js';
import { writeWeights } from '../model/files/write-weights.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import type { Base, TaskState } from './state.js';

/** Makes `graph` the session's model, with every weight from `weights`. Those in bfloat16 start frozen. */
export async function loadBase(
  session: Session,
  graph: Graph,
  repository: Repository,
  weights: PretrainedWeights,
  signal: AbortSignal | undefined,
): Promise<Base> {
  const narrow = bfloat16Weights(graph.spec);
  await session.network.define(graph, signal, ({ initializer, ...weight }) => {
    const staysNarrow = weights.find(weight.name, weight.shape).dtype === 'bfloat16' && narrow.has(weight.name);
    return staysNarrow ? { ...weight, dtype: 'bfloat16', frozen: true } : weight;
  });
  const stored = new Map([...session.network.weightShapes].map(([name, shape]) => [name, weights.find(name, shape)]));
  await writeWeights(session.engine, stored, signal);
  const hashes = await session.engine.call('hashWeights', [[...stored.keys()]], { signal });
  const { source, revision, configs } = repository;
  return { source, revision, hashes: Object.fromEntries(hashes), configs };
}

/** The task's file. With `byReference` it leaves out the weights that are still the pretrained ones. */
export async function encodeTask(state: TaskState, byReference: boolean, { signal }: Job) {
  const { type, description, settings, head, base, files } = state;
  const { engine, network, calls } = state.session;
  let names = network.weights;
  if (base && byReference) {
    // A run may change its trainable weights at any time, so those are always kept.
    const frozen = weightsOf(network.graph.spec).filter((weight) => calls.isEnding() || !network.isTrained(weight));
    const hashes = await engine.call('hashWeights', [frozen.map(({ name }) => name)], { signal });
    names = names.filter((name) => !hashes.has(name) || hashes.get(name) !== base.hashes[name]);
  }
  const task = { type, head: description.head ? undefined : head?.settings, ...settings, base };
  return network.encode(signal, task, names, files);
}

export function readBase(given: unknown): Base {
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

/** Fetches whatever a file leaves to its base. Gives the function that puts the whole model into a session. */
export async function restorerFor(
  file: ModelFile,
  base: Base | undefined,
  options: HubOptions & Transfer & { base?: string | URL },
) {
  const leftOut = weightsOf(file.header.graph).flatMap(({ name }) => (file.tensors.has(name) ? [] : [name]));
  if (!base || leftOut.length === 0) return (session: Session) => restoreModel(session, file, options.signal);

  const repository = await Repository.open(options.base ?? base.source, { revision: base.revision, ...options });
  const pretrained = await openWeights(repository, options.onProgress);
  return async (session: Session) => {
    await restoreModel(session, file, options.signal, ({ name, shape }) =>
      leftOut.includes(name) ? pretrained.find(name, shape) : findWeight(file, name, shape),
    );
    const hashes = await session.engine.call('hashWeights', [leftOut], { signal: options.signal });
    const changed = leftOut.find((weight) => hashes.get(weight) !== base.hashes[weight]);
    if (changed === undefined) return;
    const message = `"${repository.source}" is not the model that ${file.source.name} was tuned on: its "${changed}" differs. Pass the right "revision" or "base".`;
    throw new WasmTrainError('BAD_FILE', message);
  };
}
