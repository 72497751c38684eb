// Starts the wasm module. It is linked without Emscripten's JavaScript, so its few imports are written here.

import { WasmTrainError } from '../../base/errors.js';
import { CANCEL_FLAGS } from '../../protocol/messages.js';
import type { Exports, Imports, Pointer } from './exports.js';
import { printInto } from './printf.js';

export const PAGE_BYTES = 65536;
const INITIAL_PAGES = 32;
const MOST_PAGES = 65536;
const FEWEST_PAGES = 2048;
/** Growing has a cost of its own, so each time takes this share beyond the need, up to this many pages. */
const SPARE_SHARE = 1 / 32;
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

/** Fails if `bytes` is over `limit`, and takes no spare pages beyond that. */
export function growTo(memory: WebAssembly.Memory, bytes: number, limit: number): boolean {
  const [pages, needed] = [memory.buffer.byteLength / PAGE_BYTES, Math.ceil(bytes / PAGE_BYTES)];
  const most = Math.floor(limit / PAGE_BYTES);
  if (needed <= pages || needed > most) return needed <= pages;
  const ample = Math.min(needed + Math.floor(needed * SPARE_SHARE), needed + SPARE_PAGES, most);
  return [ample, needed].some((total) => {
    try {
      memory.grow(total - pages);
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
  limit = () => Infinity,
): Exports {
  const now = (): number => performance.now();
  const isFlagged = (call: number): boolean => flags !== undefined && Atomics.load(flags, call % CANCEL_FLAGS) === call;
  const print = (out: Pointer, size: number, format: Pointer, list: Pointer): number =>
    printInto(memory.buffer, out, size, format, list);
  const instance = new WebAssembly.Instance(module, {
    env: {
      memory,
      emscripten_get_now: now,
      emscripten_resize_heap: (bytes: number) => growTo(memory, bytes >>> 0, limit()),
    },
    host: { now, isFlagged, print, pow: Math.pow, ...imports },
  });
  return instance.exports as unknown as Exports;
}
