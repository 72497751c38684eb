import type { Pointer } from '#core';
import type { OptimizerSettings, TrainRequest } from '../protocol/training.js';
import { fitStep } from './budget.js';
import type { Call } from './call.js';
import { createOptimizer, Trainer } from './trainer.js';
import type { Core } from './wasm/core.js';
import { Scope } from './wasm/scope.js';

/** Makes single updates, with an optimizer whose state lasts until its type or the trainable weights change. */
export class Stepper {
  readonly #scope: Scope;
  #optimizer?: { type: OptimizerSettings['type']; pointer: Pointer; hasMoments?: boolean };

  constructor(core: Core) {
    this.#scope = new Scope(core);
  }

  reset(): void {
    this.#scope.close();
    this.#optimizer = undefined;
  }

  async step(call: Call, request: TrainRequest): Promise<{ loss: number }> {
    const { core, network, programs } = call.engine;
    const { batchSize, optimizer } = request.settings;
    if (this.#optimizer?.type !== optimizer.type) {
      this.reset();
      this.#optimizer = { type: optimizer.type, pointer: createOptimizer(core, this.#scope, network, optimizer.type) };
    }
    const samples = call.engine.samples(request.samples);
    const program = await programs.kept(call, 'trainStep', {
      graph: request.graph,
      training: true,
      batchSize,
      samples,
    });
    fitStep(call.engine, request.settings, program, this.#optimizer.hasMoments ?? false);
    const trainer = new Trainer(call, request, this.#optimizer.pointer, program);
    this.#optimizer.hasMoments = true;
    await trainer.pump();
    trainer.write();
    return { loss: trainer.report().loss };
  }
}
