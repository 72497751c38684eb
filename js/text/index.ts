// The public API of `wasmtrain/text`.

export { clearCache } from '../hub/cache.js';
export type { Example, Prediction } from '../tasks/examples.js';
export { TextClassifier, type TextClassifierOptions, type TextFitOptions } from './text-classifier.js';
export type { LoraOptions } from '../tasks/lora.js';
export type { GenerateOptions } from './completion.js';
export type { Message } from './corpus.js';
export { TextGenerator, type GeneratorFitOptions } from './text-generator.js';
