// The core's optimizer and trainer, behind typed settings.

import {
  wt_epoch,
  wt_optimizer_options,
  wt_optimizer_type,
  wt_report,
  wt_schedule_point,
  wt_train_options,
  type Outcome,
  type Pointer,
  type Report,
} from '#core';
import { invalid } from '../base/errors.js';
import type { EpochReport } from '../protocol/reports.js';
import type { OptimizerSettings, TrainRequest } from '../protocol/training.js';
import type { Call } from './call.js';
import type { Network } from './network.js';
import type { Program } from './programs.js';
import type { Core } from './wasm/core.js';
import type { Scope } from './wasm/scope.js';

export function createOptimizer(core: Core, owner: Scope, network: Network, type: OptimizerSettings['type']): Pointer {
  if (network.parameters.every(({ rate }) => rate === 0)) {
    throw invalid('The model has no trainable weights. Choose some with setTrainable.');
  }
  const { wasm, status } = core;
  return owner.own(
    wasm.wt_optimizer_create(network.store, wt_optimizer_type.indexOf(type), status),
    wasm.wt_optimizer_destroy,
  );
}

function createOptions({ engine, scope }: Call, request: TrainRequest, queue: Pointer, group: Pointer): Pointer {
  const { settings, totalSteps, validation } = request;
  const { schedule, classWeight } = settings;
  return scope.struct(wt_train_options, {
    ...settings,
    totalSteps,
    queue,
    group,
    validation: validation === undefined ? 0 : engine.samples(validation).pointer,
    labelColumn: classWeight?.column,
    classWeights: classWeight && scope.copy(Float32Array.from(classWeight.weights)),
    classCount: classWeight?.weights.length,
    schedule: schedule && {
      ...schedule,
      points: scope.structs(
        wt_schedule_point,
        schedule.points.map(([step, ratio]) => ({ step, ratio })),
      ),
      pointCount: schedule.points.length,
    },
  });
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
    const rule = call.scope.struct(wt_optimizer_options, request.settings.optimizer);
    this.#core.check(wasm.wt_optimizer_configure(optimizer, rule, status));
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

  report(): Report {
    return this.#core.read(wt_report, this.#core.wasm.wt_trainer_report(this.pointer));
  }

  /** `epoch` counts from 1. Figures that the run does not have are left out. */
  epoch(epoch: number): EpochReport {
    const history = this.#core.wasm.wt_trainer_history(this.pointer);
    const { training, validation } = this.#core.read(wt_epoch, history, epoch - 1);
    const others = { accuracy: training.accuracy, valLoss: validation.loss, valAccuracy: validation.accuracy };
    const known = Object.entries(others).filter(([, value]) => !Number.isNaN(value));
    return { epoch, loss: training.loss, ...Object.fromEntries(known) };
  }

  history(): EpochReport[] {
    return Array.from({ length: this.report().epochsReported }, (_, index) => this.epoch(index + 1));
  }

  restoreBest(): void {
    this.#core.wasm.wt_trainer_restore_best(this.pointer);
  }
}
