import { throwIfAborted } from '../../base/async.js';
import type { ByteSource } from '../../base/bytes.js';
import { hasCode, reasonOf, WasmTrainError } from '../../base/errors.js';
import { anything, readOptions, record } from '../../base/options.js';
import { onProgress, type Progress, type Transfer } from '../../base/progress.js';
import type { WeightType } from '../../base/shape.js';
import { decodeModelHeader, type ModelHeader } from '../../formats/model-file.js';
import type { ImportedModel, ImportOptions } from '../../formats/model-format.js';
import { openSafetensors, type Safetensors } from '../../formats/safetensors.js';
import { findWeight, type StoredWeight } from '../../formats/stored-weights.js';
import { Graph } from '../../graph/graph.js';
import { narrowWeights, weightsOf, type WeightSpec } from '../../graph/spec.js';
import { openSourceFiles } from '../../hub/source-files.js';
import { openFile, type FileSource } from '../../hub/sources.js';
import { traceModel, type ModelOptions } from '../create.js';
import { Model } from '../model.js';
import { MODEL_RULES, Session } from '../session.js';
import { freezeBuffers } from './buffers.js';
import { predictAsFile } from './file-shapes.js';
import { importModel } from './import-model.js';
import { writeWeights } from './write-weights.js';

export interface LoadOptions extends ModelOptions {
  onProgress?: (progress: Progress) => unknown;
}

export const LOAD_RULES = { ...MODEL_RULES, onProgress };

export interface ModelFile extends Safetensors {
  header: ModelHeader;
}

export async function readModelFile(source: ByteSource): Promise<ModelFile> {
  const file = await openSafetensors(source);
  return { ...file, header: decodeModelHeader(file) };
}

export async function openModelFile(source: unknown, transfer: Transfer): Promise<ModelFile> {
  throwIfAborted(transfer.signal);
  return readModelFile(await openFile(source, transfer, 'The model file'));
}

export function weightIn(file: ModelFile, { name, shape }: WeightSpec): StoredWeight {
  return findWeight(file, name, shape, declaredType(file, name));
}

export function declaredType({ header: { types = {} } }: ModelFile, name: string): WeightType | undefined {
  return typeof types[name] === 'string' ? types[name] : undefined;
}

/**
 * Gives a session the graph, weights and random state of a file. `find` may look elsewhere for weights that the file
 * leaves out. All are found before any memory is taken, so a file cannot claim more than it holds.
 */
export async function restoreModel(
  session: Session,
  file: ModelFile,
  signal: AbortSignal | undefined,
  find = (weight: WeightSpec): StoredWeight => weightIn(file, weight),
): Promise<void> {
  const weights = new Map<string, StoredWeight>();
  try {
    const graph = Graph.from(file.header.graph);
    for (const weight of weightsOf(graph.spec)) weights.set(weight.name, find(weight));
    const narrow = narrowWeights(graph.spec);
    await session.network.define(graph, signal, (weight) =>
      weight.frozen && narrow.has(weight.name) ? { ...weight, dtype: weights.get(weight.name)?.keptAs } : weight,
    );
  } catch (error) {
    if (!hasCode(error, 'INVALID_ARGUMENT')) throw error;
    throw new WasmTrainError('BAD_FILE', `${file.source.name} has a damaged graph: ${reasonOf(error)}.`);
  }
  await writeWeights(session.engine, weights, signal);
  await session.engine.call('setUpdates', [file.header.updates]);
}

async function createImported<Prediction>(imported: ImportedModel, settings: ModelOptions): Promise<Model<Prediction>> {
  record(imported, 'What a model format reads');
  const graph = traceModel({ inputs: imported.inputs, outputs: imported.outputs });
  return Session.open(settings, async (session) => {
    await session.network.define(graph, settings.signal);
    if (imported.buffers?.size) await freezeBuffers(session, imported.buffers);
    // The model outlives the file's copy of its weights.
    const kept = {
      ...imported,
      weights: undefined,
      training: imported.training,
      encode: imported.encode?.bind(imported),
      predictAsFile: imported.fileShapes && predictAsFile.bind(undefined, imported.fileShapes),
    };
    const model = new Model<Prediction>(session, kept);
    await model.setWeights(imported.weights ?? {});
    return model;
  });
}

/** The work behind `loadModel`. */
export async function openModel<Prediction>(
  source: FileSource,
  options?: LoadOptions & ImportOptions,
): Promise<Model<Prediction>> {
  const rules = { ...LOAD_RULES, cutAt: anything, head: anything, inputShapes: anything };
  const { cutAt, head, inputShapes, ...settings } = readOptions(options, rules, 'loadModel');
  throwIfAborted(settings.signal);
  const opened = await openSourceFiles(source, settings);
  const imported = await importModel(opened, { cutAt, head, inputShapes });
  if (imported) {
    return createImported<Prediction>(imported, settings).catch((error: unknown) => {
      throw imported.blame?.(error) ?? error;
    });
  }

  const { files } = opened;
  const file = await (files.length === 1 ? readModelFile(files[0].source) : openModelFile(source, settings));
  const setUp = async (session: Session): Promise<Model<Prediction>> => {
    await restoreModel(session, file, settings.signal);
    return new Model(session);
  };
  return Session.open(settings, setUp, file.header.seed);
}
