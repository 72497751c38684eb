// Apart from load.ts, so that a page downloads the readers of files only if it opens one.

import { onDemand } from '../../base/on-demand.js';
import type { TensorData } from '../../base/shape.js';
import type { ImportOptions } from '../../formats/model-format.js';
import type { FileSource } from '../../hub/sources.js';
import type { Model } from '../model.js';
import type { LoadOptions } from './load.js';

/**
 * Opens what `model.save()` gave, or a file of a format that has been registered. For a model with several outputs,
 * `Prediction` is an object of tensors.
 */
export async function loadModel<Prediction = TensorData>(
  source: FileSource,
  options?: LoadOptions & ImportOptions,
): Promise<Model<Prediction>> {
  const { openModel } = await onDemand('loadModel', import('./load.js'));
  return openModel(source, options);
}
