// The public API of `wasmtrain`. Whatever is exported here is kept for good.

export { WasmTrainError, type ErrorCode } from './base/errors.js';
export type { TensorData } from './base/shape.js';
export { checkpoints, type CheckpointInfo } from './checkpoint/checkpoints.js';
export type { CheckpointStore } from './checkpoint/store.js';
export { engineInfo, type EngineInfo } from './client/builds.js';
export { registerServerFactory } from './distributed/factories.js';
export type {
  Rendezvous,
  RendezvousBuilder,
  RendezvousKey,
  ServerDefinition,
  ServerFactory,
} from './distributed/factories.js';
export type { SourceFile } from './formats/source-file.js';
export { ops } from './graph/ops.js';
export type { Activation } from './graph/settings.js';
export { input, type InputOptions, type Tensor } from './graph/tensor.js';
export { clearCache } from './hub/cache.js';
export * as layers from './layers/index.js';
export type { Layer, MergeLayer } from './layers/layer.js';
export type { Data } from './model/arrays.js';
export type { CheckpointCallbacks } from './model/checkpoint-callbacks.js';
export { createModel, sequential, type ModelOptions } from './model/create.js';
export type { Dataset } from './model/dataset.js';
export type * from './model/fit-types.js';
export { registerModelFormat, type ImportedModel, type ImportOptions, type ModelFormat } from './model/formats.js';
export { loadModel } from './model/load-model.js';
export type { LoadOptions } from './model/load.js';
export type { Loss } from './model/losses.js';
export type {
  EvaluateOptions,
  FitOptions,
  MemoryInfo,
  Model,
  PredictOptions,
  ProfileOptions,
  TrainStepOptions,
  Weights,
} from './model/model.js';
export type { Profile, ProfileRow } from './model/profile.js';
export type { Sample } from './model/sample.js';
export type { StreamTrainer } from './model/stream-trainer.js';
export type { Summary, SummaryRow } from './model/summary.js';
