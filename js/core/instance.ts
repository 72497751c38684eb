// Starts the wasm module. It is linked without Emscripten's JavaScript, so its few imports are written here.

import { WasmTrainError } from '../base/errors.js';
import { CANCEL_FLAGS } from '../protocol.js';
import type { Exports, Imports, Pointer } from './exports.js';
import { printInto } from './printf.js';

const PAGE_BYTES = 65536;
const INITIAL_PAGES = 32;
const MOST_PAGES = 65536;
const FEWEST_PAGES = 2048;
/** Growing has a cost of its own, so each time takes this much beyond the need. */
const SPARE_PAGES = 64;

/** A shared memory reserves its maximum at once, and phones refuse a large one. */
export function createMemory(shared: boolean): WebAssembly.Memory {
  for (let maximum = MOST_PAGES; maximum >= FEWEST_PAGES; maximum /= 2) {
    try {
      return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared });
    } catch {
      continue;
    }
  }
  throw new WasmTrainError('OUT_OF_MEMORY', 'There is no memory for another model. Dispose of those not in use.');
}

function growTo(memory: WebAssembly.Memory, bytes: number): boolean {
  const missing = Math.ceil((bytes - memory.buffer.byteLength) / PAGE_BYTES);
  return [missing + SPARE_PAGES, missing].some((pages) => {
    try {
      memory.grow(pages);
      return true;
    } catch {
      return false;
    }
  });
}

export function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  flags: Int32Array | undefined,
  imports: Imports,
): Exports {
  const now = (): number => performance.now();
  const isFlagged = (call: number): boolean => flags !== undefined && Atomics.load(flags, call % CANCEL_FLAGS) === call;
  const print = (out: Pointer, size: number, format: Pointer, list: Pointer): number =>
    printInto(memory.buffer, out, size, format, list);
  const instance = new WebAssembly.Instance(module, {
    env: { memory, emscripten_get_now: now, emscripten_resize_heap: (bytes: number) => growTo(memory, bytes >>> 0) },
    host: { now, isFlagged, print, pow: Math.pow, ...imports },
  });
  return instance.exports as unknown as Exports;
}
