// The model formats that `loadModel` reads besides its own.

import { invalid, quoteAll, WasmTrainError } from '../../base/errors.js';
import { callback, identifier, record } from '../../base/options.js';
import type { ImportedModel, ModelFormat } from '../../formats/model-format.js';
import type { OpenedFiles } from '../../hub/source-files.js';

/** The formats that load only once their entry point has been imported. */
const ENTRY_POINTS = { nntrainer: /\.ini$/i, onnx: /\.onnx$/i };

const START_BYTES = 4096;

const formats = new Map<string, ModelFormat>();

/** Teaches `loadModel` a format. It replaces one of the same name, so a module may be loaded again. */
export function registerModelFormat(format: ModelFormat): void {
  const { name, recognizes, read } = record(format, 'A model format');
  callback()(recognizes, 'recognizes of a model format');
  callback()(read, 'read of a model format');
  formats.set(identifier(name, 'The name of a model format'), format);
}

function refuseOptions(options: object): void {
  const [name] = Object.entries(options).find(([, value]) => value !== undefined) ?? [];
  if (name) throw invalid(`The option ${name} is for ONNX files, after an import of 'wasmtrain/onnx'.`);
}

/**
 * Gives undefined if no format knows any of the files. Of several models, the one meant is the one that no other
 * includes.
 */
export async function importModel(
  { files, included }: OpenedFiles,
  options: object,
): Promise<ImportedModel | undefined> {
  const models = new Map<string, Promise<ImportedModel>>();
  for (const file of formats.size > 0 ? files : []) {
    const start = await file.source.read(0, Math.min(START_BYTES, file.source.size));
    const format = [...formats.values()].find((each) => each.recognizes(file.name, start));
    if (!format) continue;
    const reading = Promise.resolve().then(() => {
      if (format.readWith) return format.readWith(file, options);
      refuseOptions(options);
      return format.read(file);
    });
    models.set(file.name, reading);
    await Promise.allSettled([reading]); // one that is only a part may not stand alone
  }
  for (const [entry, ending] of models.size === 0 ? Object.entries(ENTRY_POINTS) : []) {
    const unread = files.find(({ name }) => ending.test(name));
    if (unread) throw new WasmTrainError('UNSUPPORTED', `To load ${unread.name}, import 'wasmtrain/${entry}' first.`);
  }
  if (models.size === 0) refuseOptions(options);
  const names = [...models.keys()];
  const wholes = names.filter((name) => !included.has(name));
  if (wholes.length > 1) throw invalid(`The files hold several models: ${quoteAll(wholes)}. Give one of them.`);
  return models.get(wholes[0] ?? names[0]);
}
