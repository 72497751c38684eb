// The public API of `wasmtrain/nntrainer`. Importing it lets `loadModel` read NNTrainer's INI files.

import { throwIfAborted } from './base/async.js';
import { invalid } from './base/errors.js';
import { readOptions, signal } from './base/options.js';
import { onProgress } from './base/progress.js';
import type { TensorData } from './base/shape.js';
import { decodeDat } from './formats/nntrainer/dat.js';
import { NNTRAINER_FORMAT, type NntrainerModel } from './formats/nntrainer/format.js';
import { openFile, type FileSource } from './hub/sources.js';
import type { LoadOptions } from './model/files/load.js';
import { registerModelFormat } from './model/files/registry.js';
import { Model, type CallOptions } from './model/model.js';

registerModelFormat(NNTRAINER_FORMAT);

function originOf(model: unknown, caller: string): NntrainerModel {
  if (model instanceof Model && model.imported && 'network' in model.imported) return model.imported as NntrainerModel;
  throw invalid(`${caller} takes a model that loadModel read from an INI file.`);
}

/** The BIN file of a model that came from an INI. */
export async function exportNntrainer(model: Model<unknown>, options?: CallOptions): Promise<Uint8Array<ArrayBuffer>> {
  return originOf(model, 'exportNntrainer').encode(await model.getWeights(options));
}

/** The samples of a .dat file, as `fit` and `evaluate` take them. Several inputs or outputs go by their names. */
export async function readDat<X = TensorData, Y = TensorData>(
  source: FileSource,
  model: Model<unknown>,
  options?: Pick<LoadOptions, 'signal' | 'onProgress'>,
): Promise<{ x: X; y: Y }> {
  const { network } = originOf(model, 'readDat, after the file,');
  const transfer = readOptions(options, { signal, onProgress }, 'readDat');
  throwIfAborted(transfer.signal);
  return (await decodeDat(await openFile(source, transfer, 'The sample file'), network)) as { x: X; y: Y };
}
