// The model formats that `loadModel` reads besides its own.

import { callback, identifier, record } from '../../base/options.js';
import type { ModelFormat } from '../../formats/model-format.js';

export const modelFormats = new Map<string, ModelFormat>();

/** Teaches `loadModel` a format. It replaces one of the same name, so a module may be loaded again. */
export function registerModelFormat(format: ModelFormat): void {
  const { name, recognizes, read } = record(format, 'A model format');
  callback()(recognizes, 'recognizes of a model format');
  callback()(read, 'read of a model format');
  modelFormats.set(identifier(name, 'The name of a model format'), format);
}
