import { bytesOf, encodeText } from '../../base/bytes.js';
import { MAX_RANK } from '../../base/core-enums.js';
import { showHash, type Core } from './core.js';
import type { Pointer } from './exports.js';

/** Owns objects of the C core, and destroys them in reverse order when it closes. */
export class Scope {
  readonly #core: Core;
  readonly #cleanups: (() => void)[] = [];

  constructor(core: Core) {
    this.#core = core;
  }

  defer(cleanup: () => void): void {
    this.#cleanups.push(cleanup);
  }

  /** Takes what a `create` function returned, and throws if it failed. */
  own(created: Pointer, destroy: (pointer: Pointer) => void): Pointer {
    const pointer = this.#core.check(created);
    this.defer(() => destroy(pointer));
    return pointer;
  }

  close(): void {
    while (this.#cleanups.length > 0) this.#cleanups.pop()?.();
  }

  allocate(bytes: number): Pointer {
    const { wasm, status } = this.#core;
    return this.own(wasm.wt_js_allocate(bytes, status), wasm.wt_js_free);
  }

  copy(values: ArrayBufferView): Pointer {
    const pointer = this.allocate(values.byteLength);
    this.#core.bytes(pointer, values.byteLength).set(bytesOf(values));
    return pointer;
  }

  text(text: string): Pointer {
    return this.copy(encodeText(`${text}\0`));
  }

  /** Makes a `wt_shape` without a batch. */
  shape(dims: readonly number[]): Pointer {
    const fields = new Int32Array(2 + MAX_RANK);
    fields.set([0, dims.length, ...dims]);
    return this.copy(fields);
  }
}

/** Runs synchronous work with a scope of its own. */
export function scoped<T>(core: Core, work: (scope: Scope) => T): T {
  const scope = new Scope(core);
  try {
    return work(scope);
  } finally {
    scope.close();
  }
}

/** The XXH64 of some bytes or of a text, in hexadecimal. */
export function checksum(core: Core, content: Uint8Array | string): string {
  const bytes = typeof content === 'string' ? encodeText(content) : content;
  return scoped(core, (scope) => showHash(core.hash(scope.copy(bytes), bytes.length)));
}
