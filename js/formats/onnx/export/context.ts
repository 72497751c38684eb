// What a rule sees of the op that it writes.

import type { NodeSpec } from '../../../graph/spec.js';
import type { KeyValueCache } from './cache.js';
import type { Storage, Value } from './value.js';
import type { Writer } from './writer.js';

/** Writes one op, and says where its result is. */
export type Rule = (ctx: OpContext, writer: Writer) => Storage;

export class OpContext {
  /** `dims` is the result's shape for one sample, and `sources` are the ops that gave the inputs. */
  constructor(
    readonly node: NodeSpec,
    readonly inputs: Value[],
    readonly dims: readonly number[],
    readonly sources: (OpContext | undefined)[],
    readonly cache?: KeyValueCache,
  ) {}

  /** The fallbacks are the core's. */
  number(attribute: string, fallback = 0): number {
    return this.numbers(attribute, [fallback])[0];
  }

  numbers(attribute: string, fallback: number[] = []): number[] {
    return [this.node.attributes[attribute] ?? fallback].flat();
  }

  flag(attribute: string): boolean {
    return this.number(attribute) !== 0;
  }

  /** The inputs after the first, for an op whose weights those are. */
  get weights(): string[] {
    return this.inputs.slice(1).map(({ bare }) => bare);
  }
}
