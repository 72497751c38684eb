// The core's optimizer and trainer, behind typed settings.

import { OPTIMIZERS, SCHEDULES, WATCHED, type Outcome } from '../base/core-enums.js';
import { invalid } from '../base/errors.js';
import type { EpochReport } from '../protocol/reports.js';
import type { OptimizerSettings, TrainRequest } from '../protocol/training.js';
import type { Call } from './call.js';
import type { Network } from './network.js';
import type { Program } from './programs.js';
import type { Core } from './wasm/core.js';
import type { Pointer } from './wasm/exports.js';
import type { Scope } from './wasm/scope.js';

/** The fields of `wt_report`, in its order. */
const REPORT_FIELDS = [
  'step',
  'epoch',
  'loss',
  'learningRate',
  'samples',
  'epochsReported',
  'totalSteps',
  'pushed',
  'used',
  'isClosed',
] as const;

export type TrainerReport = Record<(typeof REPORT_FIELDS)[number], number>;

export function createOptimizer(core: Core, owner: Scope, network: Network, type: OptimizerSettings['type']): Pointer {
  if (network.parameters.every(({ rate }) => rate === 0)) {
    throw invalid('The model has no trainable weights. Choose some with setTrainable.');
  }
  const { wasm, status } = core;
  return owner.own(
    wasm.wt_optimizer_create(network.store, OPTIMIZERS.indexOf(type), status),
    wasm.wt_optimizer_destroy,
  );
}

function configureOptimizer(core: Core, optimizer: Pointer, settings: OptimizerSettings): void {
  const { learningRate, weightDecay, momentum, nesterov, beta1, beta2, epsilon, epsilonHat } = settings;
  const { wasm, status } = core;
  core.check(
    wasm.wt_js_configure_optimizer(
      optimizer,
      learningRate,
      weightDecay,
      momentum,
      nesterov,
      beta1,
      beta2,
      epsilon,
      epsilonHat,
      status,
    ),
  );
}

function createOptions({ engine, scope }: Call, request: TrainRequest, queue: Pointer, group: Pointer): Pointer {
  const { wasm, status } = engine.core;
  const { batchSize, accumulate, shuffle, perWeight, clipNorm, heldOut } = request.settings;
  const { schedule, earlyStopping, classWeight } = request.settings;
  const validation = request.validation === undefined ? 0 : engine.samples(request.validation).pointer;
  const options = scope.own(
    wasm.wt_js_train_options(
      request.totalSteps,
      batchSize,
      accumulate,
      shuffle,
      perWeight,
      clipNorm,
      heldOut,
      validation,
      status,
    ),
    wasm.wt_js_free,
  );
  wasm.wt_js_set_queue(options, queue);
  wasm.wt_js_set_group(options, group);
  if (schedule) {
    const { type, warmupSteps, finalRatio, gamma, stepSize, points } = schedule;
    const table = points.length > 0 ? scope.copy(Float64Array.from(points.flat())) : 0;
    wasm.wt_js_set_schedule(
      options,
      SCHEDULES.indexOf(type),
      warmupSteps,
      finalRatio,
      gamma,
      stepSize,
      table,
      points.length,
    );
  }
  if (earlyStopping) {
    const { watched, onValidation, patience, minDelta, restoreBest } = earlyStopping;
    wasm.wt_js_set_early_stopping(options, WATCHED.indexOf(watched), onValidation, patience, minDelta, restoreBest);
  }
  if (classWeight) {
    const weights = scope.copy(Float32Array.from(classWeight.weights));
    wasm.wt_js_set_class_weights(options, scope.text(classWeight.column), weights, classWeight.weights.length);
  }
  return options;
}

/** A `wt_trainer` that lasts as long as its call. */
export class Trainer {
  readonly pointer: Pointer;
  readonly #call: Call;
  readonly #core: Core;

  constructor(
    call: Call,
    request: TrainRequest,
    optimizer: Pointer,
    program: Program,
    validation?: Program,
    queue: Pointer = 0,
    group: Pointer = 0,
  ) {
    this.#call = call;
    this.#core = call.engine.core;
    const { wasm, status } = this.#core;
    configureOptimizer(this.#core, optimizer, request.settings.optimizer);
    const samples = call.engine.samples(request.samples).pointer;
    const options = createOptions(call, request, queue, group);
    this.pointer = call.scope.own(
      wasm.wt_trainer_create(
        program.pointer,
        validation?.pointer ?? 0,
        optimizer,
        samples,
        options,
        call.executor,
        status,
      ),
      wasm.wt_trainer_destroy,
    );
  }

  readonly #advance = (deadline: number): number =>
    this.#core.wasm.wt_trainer_advance(this.pointer, deadline, this.#core.status);

  /** Works until there is something to report. */
  pump(): Promise<Outcome> {
    return this.#call.pump(this.#advance);
  }

  /** Takes some more of replica 0's state. That changes the weights, so it takes a turn. */
  catchUp(): Promise<Outcome> {
    const { wasm, status } = this.#core;
    const attempt = () => this.#call.attempt(() => wasm.wt_trainer_catch_up(this.pointer, status));
    return this.#call.engine.turns.take(attempt, this.#call.signal);
  }

  /** Makes the write that `pump` said was due. */
  write(): Outcome {
    return this.#call.attempt(this.#advance);
  }

  report(): TrainerReport {
    const fields = this.#core.doubles(this.#core.wasm.wt_trainer_report(this.pointer), REPORT_FIELDS.length);
    const report = {} as TrainerReport;
    REPORT_FIELDS.forEach((name, place) => (report[name] = fields[place]));
    return report;
  }

  /** `epoch` counts from 1. Figures that the run does not have are left out. */
  epoch(epoch: number): EpochReport {
    const history = this.#core.wasm.wt_trainer_history(this.pointer) >>> 0;
    const [loss, accuracy, valLoss, valAccuracy] = this.#core.doubles(history + 32 * (epoch - 1), 4);
    const known = Object.entries({ accuracy, valLoss, valAccuracy }).filter(([, value]) => !Number.isNaN(value));
    return { epoch, loss, ...Object.fromEntries(known) };
  }

  history(): EpochReport[] {
    return Array.from({ length: this.report().epochsReported }, (_, index) => this.epoch(index + 1));
  }

  restoreBest(): void {
    this.#core.wasm.wt_trainer_restore_best(this.pointer);
  }
}
