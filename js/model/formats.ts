// The model formats that `loadModel` reads besides its own.

import { invalid, quoteAll, WasmTrainError } from '../base/errors.js';
import { callback, identifier, record } from '../base/options.js';
import type { TensorData } from '../base/shape.js';
import type { OpenedFiles, SourceFile } from '../formats/source-file.js';
import type { Tensors } from './create.js';
import type { FitOptions, Weights } from './model.js';

/** What a format makes of a file. */
export interface ImportedModel {
  /** The graph, as `createModel` takes it. */
  inputs: Tensors;
  outputs: Tensors;
  /** As `setWeights` takes them. Those that are left out start as their layers say. */
  weights?: Weights;
  /** The file's own settings, which serve wherever a call of the model gives none. */
  training?: Pick<FitOptions, 'loss' | 'lossWeights' | 'optimizer' | 'schedule' | 'clipNorm' | 'epochs' | 'batchSize'>;
  /** Writes what `getWeights` gives as a file of this format, for the `saveTo` of `fitStream`. */
  encode?(weights: Record<string, TensorData>): Uint8Array<ArrayBuffer> | Promise<Uint8Array<ArrayBuffer>>;
}

export interface ModelFormat {
  name: string;
  /** `start` is the file's first 4 KiB. Bare bytes have no name to go by. */
  recognizes(name: string, start: Uint8Array): boolean;
  read(file: SourceFile): ImportedModel | Promise<ImportedModel>;
}

const START_BYTES = 4096;

const formats = new Map<string, ModelFormat>();

/** Teaches `loadModel` a format. It replaces one of the same name, so a module may be loaded again. */
export function registerModelFormat(format: ModelFormat): void {
  const { name, recognizes, read } = record(format, 'A model format');
  callback()(recognizes, 'recognizes of a model format');
  callback()(read, 'read of a model format');
  formats.set(identifier(name, 'The name of a model format'), format);
}

/**
 * Gives undefined if no format knows any of the files. Of several models, the one meant is the one that no other
 * includes.
 *
 * @internal
 */
export async function importModel({ files, included }: OpenedFiles): Promise<ImportedModel | undefined> {
  const models = new Map<string, Promise<ImportedModel>>();
  for (const file of formats.size > 0 ? files : []) {
    const start = await file.source.read(0, Math.min(START_BYTES, file.source.size));
    const format = [...formats.values()].find((each) => each.recognizes(file.name, start));
    if (!format) continue;
    const reading = Promise.resolve().then(() => format.read(file));
    models.set(file.name, reading);
    await Promise.allSettled([reading]); // one that is only a part may not stand alone
  }
  const unread = models.size === 0 && files.find(({ name }) => /\.ini$/i.test(name));
  if (unread) {
    throw new WasmTrainError('UNSUPPORTED', `To load ${unread.name}, import 'wasmtrain/nntrainer' first.`);
  }
  const names = [...models.keys()];
  const wholes = names.filter((name) => !included.has(name));
  if (wholes.length > 1) throw invalid(`The files hold several models: ${quoteAll(wholes)}. Give one of them.`);
  return models.get(wholes[0] ?? names[0]);
}
