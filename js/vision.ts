// The public API of `wasmtrain/vision`.

import { host, type Pixels } from './host.js';
import type { ImageInput } from './tasks/vision/image-classifier.js';

export { clearCache, listCache, type CachedModel } from './hub/cache.js';
export type { Example } from './tasks/examples.js';
export type { Prediction } from './tasks/objectives.js';
export type { LoraOptions } from './graph/lora.js';
export { ImageClassifier, type ImageFitOptions, type ImageInput } from './tasks/vision/image-classifier.js';

/** Takes a still of what a video element shows now. */
export function capture(video: Extract<ImageInput, { videoWidth: number }>): Pixels {
  return host().capture(video);
}
