import type { WasmTrainError } from './errors.js';

/** Where warnings go: to a listener, such as that of a model's last `fit`, or else to the console. */
export class Warnings {
  listener?: (warning: WasmTrainError) => unknown;

  warn(warning: WasmTrainError, listener = this.listener): void {
    const log = (): void => console.warn(`wasmtrain: ${warning.message}`);
    new Promise((resolve) => resolve((listener ?? log)(warning))).catch(log);
  }
}
