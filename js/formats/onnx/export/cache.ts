// What lets a language model run a token at a time, by the names that Optimum gives it.

import { DATA_TYPES } from '../messages.js';
import type { Writer } from './writer.js';

export class KeyValueCache {
  /** [batch, length] */
  readonly positions: string;
  /** [batch, earlier tokens + length], 0 for padding */
  readonly mask: string;
  readonly #writer: Writer;
  readonly #counts = { key: 0, value: 0 };

  constructor(writer: Writer) {
    this.#writer = writer;
    this.mask = writer.input('attention_mask', DATA_TYPES.int64, ['total_length']);
    this.positions = writer.input('position_ids', DATA_TYPES.int64, ['length']);
  }

  /** Gives the next layer's earlier keys or values followed by these, as [batch, heads, tokens, size]. */
  extend(kind: 'key' | 'value', latest: string, heads: number, size: number): string {
    const writer = this.#writer;
    const suffix = `${this.#counts[kind]++}.${kind}`;
    const past = writer.input(`past_key_values.${suffix}`, DATA_TYPES.float32, [heads, 'past_length', size]);
    const present = writer.nodeInto(writer.claim(`present.${suffix}`), 'Concat', [past, latest], { axis: 2 });
    writer.output(present, [heads, 'total_length', size]);
    return present;
  }
}
