import type { WasmTrainError } from '../base/errors.js';

/** Where a model's warnings go: to the listener of its last `fit`, or else to the console. */
export class Warnings {
  listener?: (warning: WasmTrainError) => unknown;

  warn(warning: WasmTrainError, listener = this.listener): void {
    const log = (): void => console.warn(`wasmtrain: ${warning.message}`);
    new Promise((resolve) => resolve((listener ?? log)(warning))).catch(log);
  }
}
