// Turns a file's nodes into a graph, one at a time.

import { describe } from '../../../base/errors.js';
import { inOrder } from '../../../graph/graph.js';
import type { Tensor } from '../../../graph/tensor.js';
import type { ImportedModel } from '../../model-format.js';
import type { NodeMessage } from '../messages.js';
import type { Buffers } from './buffers.js';
import { NodeContext, type Lowering, type FileContext } from './context.js';
import { finish } from './finish.js';
import { closeOutput, openInput, type Declared, type BatchMode } from './inputs-outputs.js';
import { LOWERINGS } from './ops/index.js';
import { PATTERNS } from './patterns/index.js';
import { Matcher } from './patterns/matching.js';
import { blaming, unsupported } from './refusals.js';
import type { Constant } from './values/constant.js';
import { Symbolic } from './values/symbolic.js';
import type { Value } from './values/value.js';
import { Weights } from './weights.js';

/** The part of a file that a model needs, in order. */
export interface Network {
  fileName: string;
  opset: number;
  inputs: Declared[];
  initializers: Map<string, Constant>;
  buffers: Buffers;
  nodes: NodeMessage[];
  outputs: string[];
  /** The names of all the tensors that the outputs depend on. */
  used: Set<string>;
  /** Whether the outputs go on into layers. */
  hasHead: boolean;
}

export interface Lowered extends Pick<ImportedModel, 'inputs' | 'weights' | 'buffers' | 'fileShapes'> {
  outputs: Map<string, Tensor>;
}

const LONGEST_NAME = 120;

/** Messages and summaries call the graph's ops by the node that they came from. */
function nameOps(value: Value, message: NodeMessage): void {
  const name = [...(message.name || message.outputs[0]).replace(/[\0_]{2,}|\0/g, '_')].slice(-LONGEST_NAME).join('');
  const stack = value instanceof Symbolic && name ? [value.tensor] : [];
  for (let tensor = stack.pop(); tensor; tensor = stack.pop()) {
    const { definition } = tensor;
    if (definition.kind !== 'node' || definition.owner.name !== undefined) continue;
    definition.owner.name = name;
    stack.push(...definition.inputs);
  }
}

export class Lowerer implements FileContext {
  readonly weights: Weights;
  readonly opset: number;
  readonly fixedBatch?: number;
  readonly #values = new Map<string, Value>();
  readonly #origins = new Map<Value | undefined, NodeContext>();
  readonly #matcher = new Matcher((value) => this.originOf(value));

  constructor(
    readonly network: Network,
    readonly batchMode: BatchMode,
  ) {
    const [batch] = network.inputs[0].sizes;
    this.weights = new Weights(network.buffers);
    this.opset = network.opset;
    this.fixedBatch = batchMode === 'batch' && batch > 0 ? batch : undefined;
  }

  isUsed(name: string): boolean {
    return this.network.used.has(name);
  }

  originOf(value: Value | undefined): NodeContext | undefined {
    return this.#origins.get(value);
  }

  run(): Lowered {
    const { network, batchMode, weights } = this;
    const inputs = network.inputs.map((declared): [string, Tensor] => {
      const value = this.#within('input', declared.name, () => openInput(declared, batchMode));
      this.#values.set(declared.name, value);
      return [declared.name, value.tensor];
    });
    for (const [name, values] of network.initializers) {
      this.#within('tensor', name, () => this.#values.set(name, weights.add(name, values)));
    }
    for (const node of network.nodes) {
      this.#within(`${node.opType} node`, node.name || node.outputs[0], () => this.#lower(node));
    }
    const outputs = network.outputs.map((name): [string, Tensor] => [
      name,
      this.#within('output', name, () => closeOutput(this.#values.get(name) as Value, batchMode, network.hasHead)),
    ]);
    const [starts, ends] = [inputs, outputs].map((entries) => entries.map(([, tensor]) => tensor));
    blaming(network.fileName, () => finish(starts, ends));
    const ranks = [...new Set(network.outputs)].map((name) => (this.#values.get(name) as Value).shape.length);
    return {
      inputs: Object.fromEntries(inputs),
      outputs: new Map(outputs),
      weights: weights.valuesOf(inOrder(ends)),
      buffers: weights.buffers,
      fileShapes:
        batchMode === 'batch'
          ? undefined
          : { inputs: network.inputs, isOneSample: batchMode === 'whole', outputRanks: ranks },
    };
  }

  #within<T>(kind: string, name: string, work: () => T): T {
    return blaming(`In ${this.network.fileName}, the ${kind} ${describe(name)}`, work);
  }

  #lower(node: NodeMessage): void {
    const inputs = node.inputs.map((name) => (name ? this.#values.get(name) : undefined));
    const ctx = new NodeContext(node, inputs, this);
    const results = [(LOWERINGS.get(ctx.op) as Lowering)(ctx)].flat();
    ctx.checkAllRead();
    node.outputs.forEach((name, at) => {
      if (!this.isUsed(name)) return;
      if (at >= results.length) throw unsupported(`is asked for its output ${at + 1}, which we lack`);
      const value = at === 0 ? this.#coarsen(results[0], ctx) : results[at];
      nameOps(value, node);
      this.#values.set(name, value);
    });
  }

  /** A node that passes its input on leaves no trace, so patterns see through it. */
  #coarsen(result: Value, ctx: NodeContext): Value {
    if (ctx.inputs.includes(result)) return result;
    this.#origins.set(result, ctx);
    for (const pattern of result instanceof Symbolic ? (PATTERNS.get(ctx.op) ?? []) : []) {
      const coarse = pattern(result, this.#matcher);
      if (!coarse) continue;
      this.#origins.set(coarse, ctx);
      return coarse;
    }
    return result;
  }
}
