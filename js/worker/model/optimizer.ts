import { wt_optimizer_options, wt_optimizer_type, type OptimizerType, type Pointer } from '#core';
import { invalid } from '../../base/errors.js';
import type { OptimizerSettings } from '../../protocol/training.js';
import type { Core } from '../wasm/core.js';
import { scoped } from '../wasm/scope.js';
import type { Network } from './network.js';

/** A `wt_optimizer` of the weights that train now. */
export class Optimizer {
  readonly pointer: Pointer;
  /** Whether it has taken the memory for its state. */
  hasMoments = false;
  readonly #core: Core;

  constructor(
    core: Core,
    network: Network,
    readonly type: OptimizerType,
  ) {
    if (network.trained.length === 0)
      throw invalid('The model has no trainable weights. Choose some with setTrainable.');
    this.#core = core;
    this.pointer = core.check(
      core.wasm.wt_optimizer_create(network.store, wt_optimizer_type.indexOf(type), core.status),
    );
  }

  configure(settings: OptimizerSettings): void {
    const core = this.#core;
    scoped(core, (scope) => {
      const options = scope.struct(wt_optimizer_options, settings);
      core.check(core.wasm.wt_optimizer_configure(this.pointer, options, core.status));
    });
    this.hasMoments = true;
  }

  destroy(): void {
    this.#core.wasm.wt_optimizer_destroy(this.pointer);
  }
}
