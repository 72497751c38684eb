import { wt_shape, type Pointer, type Struct } from '#core';
import { bytesOf, encodeText } from '../../base/bytes.js';
import { showHash, type Core } from './core.js';
import { writeValue } from './struct.js';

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

  /** Fields that are left out are zero. */
  struct<Value>(struct: Struct<Value>, value: Partial<NoInfer<Value>>): Pointer {
    return this.structs(struct, [value]);
  }

  structs<Value>(struct: Struct<Value>, values: Partial<NoInfer<Value>>[]): Pointer {
    const view = new DataView(new ArrayBuffer(struct.size * values.length));
    values.forEach((value, index) => writeValue(view, index * struct.size, struct, value, (text) => this.text(text)));
    return this.copy(view);
  }

  /** Makes a `wt_shape` without a batch. */
  shape(dims: number[]): Pointer {
    return this.struct(wt_shape, { rank: dims.length, dims });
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
