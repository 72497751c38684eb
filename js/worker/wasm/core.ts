import { showBytes } from '../../base/bytes.js';
import { CODES } from '../../base/core-enums.js';
import { WasmTrainError } from '../../base/errors.js';
import type { Exports, Imports, Pointer } from './exports.js';
import { createMemory, growTo, instantiate } from './instance.js';
import { textAt } from './printf.js';

/**
 * One instance of the C core, with typed access to its memory.
 *
 * Pointers past 2 GiB arrive as negative numbers, hence `>>> 0`. A view goes stale when memory grows, so none is kept
 * across a call into C or an `await`.
 */
export class Core {
  readonly memory: WebAssembly.Memory;
  readonly wasm: Exports;
  /** The `wt_status` that every call fills in. */
  readonly status: Pointer;
  /** Whoever hands C a callback puts its other half here. */
  readonly imports: Partial<Imports> = {};
  /** The memory does not grow past this many bytes. */
  limit = Infinity;

  constructor(module: WebAssembly.Module, flags: Int32Array | undefined) {
    this.memory = createMemory(flags !== undefined);
    const imports: Imports = {
      cancelled: (...args) => this.imports.cancelled?.(...args),
      save: (...args) => this.imports.save?.(...args),
      restore: (...args) => this.imports.restore?.(...args),
      read: (...args) => this.imports.read?.(...args),
      transport: (...args) => this.imports.transport?.(...args) ?? false,
      received: (...args) => this.imports.received?.(...args),
    };
    this.wasm = instantiate(module, this.memory, flags, imports, () => this.limit);
    this.wasm.__wasm_call_ctors();
    this.status = this.wasm.wt_js_status();
  }

  /** The error of the call that has just failed. */
  error(status = this.status): WasmTrainError {
    const code = CODES[this.ints(status, 1)[0]] ?? 'WORKER_FAILED';
    const isLimited = code === 'OUT_OF_MEMORY' && this.limit < Infinity;
    const hint = isLimited ? ` memoryLimit is ${showBytes(this.limit)}, and estimateMemory tells the need.` : '';
    return new WasmTrainError(code, this.text(status + 4) + hint);
  }

  /** For the little that must never fail under a limit. */
  unlimited<T>(work: () => T): T {
    const { limit } = this;
    this.limit = Infinity;
    try {
      return work();
    } finally {
      this.limit = limit;
    }
  }

  /** Grows the memory ahead of need, if it can. */
  growTo(bytes: number): void {
    growTo(this.memory, bytes, Math.min(bytes, this.limit));
  }

  /** Passes on a pointer or `true`, and throws on NULL or `false`. */
  check(result: number): Pointer {
    if (result === 0) throw this.error();
    return result >>> 0;
  }

  allocate(bytes: number): Pointer {
    return this.check(this.wasm.wt_js_allocate(bytes, this.status));
  }

  bytes(at: Pointer, count: number): Uint8Array {
    return new Uint8Array(this.memory.buffer, at >>> 0, count);
  }

  ints(at: Pointer, count: number): Int32Array {
    return new Int32Array(this.memory.buffer, at >>> 0, count);
  }

  floats(at: Pointer, count: number): Float32Array {
    return new Float32Array(this.memory.buffer, at >>> 0, count);
  }

  doubles(at: Pointer, count: number): Float64Array {
    return new Float64Array(this.memory.buffer, at >>> 0, count);
  }

  text(at: Pointer): string {
    return textAt(this.memory.buffer, at);
  }

  /** Reads a `wt_shape`. */
  shape(at: Pointer): { batch: number; dims: number[] } {
    const [batch, rank] = this.ints(at, 2);
    return { batch, dims: Array.from(this.ints((at >>> 0) + 8, rank)) };
  }

  hash(at: Pointer, size: number, seed = 0n): bigint {
    return this.wasm.wt_hash(at, size, seed);
  }
}

export function showHash(hash: bigint): string {
  return BigInt.asUintN(64, hash).toString(16).padStart(16, '0');
}
