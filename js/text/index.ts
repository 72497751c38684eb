// The public API of `wasmtrain/text`.

export { clearCache } from '../hub/repository.js';
export type { Example, Prediction } from '../tasks/examples.js';
export { TextClassifier, type TextClassifierOptions, type TextFitOptions } from './text-classifier.js';
