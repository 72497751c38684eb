// The public API of `wasmtrain`. Whatever is exported here is kept for good.

export { WasmTrainError, type ErrorCode } from './base/errors.js';
export type { TensorData } from './base/shape.js';
export { checkpoints } from './model/checkpoints/checkpoints.js';
export type { CheckpointInfo } from './model/checkpoints/types.js';
export type { CheckpointStore } from './checkpoint/store.js';
export { engineInfo, type EngineInfo } from './model/builds.js';
export { registerServerFactory } from './model/replicas/factories.js';
export type {
  Rendezvous,
  RendezvousBuilder,
  RendezvousKey,
  ServerDefinition,
  ServerFactory,
} from './protocol/replicas/server-factory.js';
export type { SourceFile } from './formats/model-format.js';
export { ops } from './graph/ops.js';
export type { Activation } from './graph/settings.js';
export { input, type InputOptions, type Tensor } from './graph/tensor.js';
export { clearCache, listCache, type CachedModel } from './hub/cache.js';
export * as layers from './graph/layers/index.js';
export type { Layer, MergeLayer } from './graph/layers/layer.js';
export type { Data } from './model/data/arrays.js';
export type { CheckpointCallbacks } from './model/checkpoints/callbacks.js';
export { createModel, sequential, type ModelOptions } from './model/create.js';
export type { Dataset } from './model/data/dataset.js';
export type { OptimizerOptions, OptimizerType, ScheduleOptions, ScheduleType } from './base/optimizer-options.js';
export type { Progress } from './base/progress.js';
export type * from './model/fit-types.js';
export type { EpochReport, FitResult, Metrics, StepReport, StreamStatus } from './protocol/reports.js';
export { registerModelFormat } from './model/files/registry.js';
export type { ImportedModel, ImportOptions, ModelFormat } from './formats/model-format.js';
export { loadModel } from './model/files/load-model.js';
export type { LoadOptions } from './model/files/load.js';
export type { Loss } from './graph/losses.js';
export type {
  EvaluateOptions,
  FitOptions,
  Model,
  PredictOptions,
  ProfileOptions,
  TrainStepOptions,
} from './model/model.js';
export type { MemoryInfo } from './protocol/reports.js';
export type { Weights } from './base/shape.js';
export type { Profile, ProfileRow } from './model/profile.js';
export type { Sample } from './model/data/sample.js';
export type { StreamTrainer } from './model/streams/stream-trainer.js';
export type { Summary, SummaryRow } from './model/summary.js';
