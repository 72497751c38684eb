// LoRA (Hu et al., 2021) as a rewrite of a graph: a layer's output gains scale * B(A(dropout(x))). The graph is the only
// record of an adapter, so one that is saved and loaded needs nothing else.

import { describe, invalid, quoteAll } from '../base/errors.js';
import { arrayOf, fraction, integerFrom, oneOf, positive, readOptions, text } from '../base/options.js';
import type { Options, Rule } from '../base/options.js';
import { Graph } from './graph.js';
import { FAN_IN, ZEROS } from './settings.js';
import type { GraphSpec, NodeSpec, ValueSpec } from './spec.js';
import { node, weight, type Tensor } from './tensor.js';

export interface LoraOptions {
  /** 8 by default. */
  rank?: number;
  /** The adapter's output is scaled by `alpha / rank`. Twice the rank by default. */
  alpha?: number;
  /** On the adapter's input. 0 by default. */
  dropout?: number;
  /** The layers to adapt, by their names or the ends of them, as in PEFT. Each family has its own default. */
  targetModules?: 'all' | readonly string[];
}

export type Targets = NonNullable<LoraOptions['targetModules']>;

export interface Adapter {
  rank: number;
  alpha: number;
  dropout: number;
  /** The names of the adapted layers. */
  modules: string[];
}

/** A layer that can take an adapter. */
export interface Module {
  node: NodeSpec;
  /** Whether its weight is [inputs, units], as GPT-2 has it. */
  isTransposed: boolean;
}

const targetModules: Rule<Targets> = (value, name) =>
  Array.isArray(value) ? arrayOf(text)(value, name) : oneOf('all')(value, `${name}, unless it is an array of names,`);

export const LORA_RULES = { rank: integerFrom(1, 1024), alpha: positive, dropout: fraction, targetModules };

export const loraOptions: Rule<Options<typeof LORA_RULES>> = (value) => readOptions(value, LORA_RULES, 'lora');

const SUM = '.lora';

/** The names of A and B. */
export function adapterWeights(module: string): [string, string] {
  return [`${module}.lora_A.weight`, `${module}.lora_B.weight`];
}

function isSum(value: ValueSpec): value is NodeSpec {
  return value.kind === 'node' && value.op === 'add' && value.name.endsWith(SUM);
}

/** Dense layers and ungrouped convolutions, by name. A tied weight is left out, since a merge would change both uses. */
export function modulesOf({ values }: GraphSpec): Map<string, Module> {
  const nodes = values.filter((value) => value.kind === 'node');
  const uses = new Map<number, number>();
  for (const place of nodes.flatMap(({ inputs }) => inputs)) uses.set(place, (uses.get(place) ?? 0) + 1);

  const modules = new Map<string, Module>();
  for (const each of nodes) {
    const { groups = 1, multiplier, transposed } = each.attributes;
    const isProduct = each.op === 'dense' || (each.op === 'conv2d' && groups === 1 && multiplier === undefined);
    const matrix = values[each.inputs[1]];
    if (!isProduct || matrix?.kind !== 'weight' || uses.get(each.inputs[1]) !== 1) continue;
    const name = /^(.+)(?<!\.lora_[AB])\.weight$/.exec(matrix.name)?.[1];
    if (name !== undefined) modules.set(name, { node: each, isTransposed: Boolean(transposed) });
  }
  return modules;
}

export function chooseModules(names: string[], targets: Targets): string[] {
  if (targets === 'all') return names;
  const matches = (name: string, target: string): boolean => name === target || name.endsWith(`.${target}`);
  const unknown = targets.find((target) => !names.some((name) => matches(name, target)));
  if (unknown !== undefined || targets.length === 0) {
    const ends = new Set(names.map((name) => name.replace(/^.*\.(?=[^\d])/, '')));
    const fault =
      unknown === undefined ? 'is empty' : `has ${describe(unknown)}, which is no layer that LoRA can adapt`;
    throw invalid(`targetModules ${fault}. Choose from ${quoteAll(ends)}.`);
  }
  return names.filter((name) => targets.some((target) => matches(name, target)));
}

export function adapterOf({ values }: GraphSpec, shapes: Map<string, number[]>): Adapter | undefined {
  const modules = values.filter(isSum).map(({ name }) => name.slice(0, -SUM.length));
  if (modules.length === 0) return undefined;
  const own = values.filter((value): value is NodeSpec => value.kind === 'node' && value.name === modules[0] + SUM);
  const attribute = (op: string, name: string) => Number(own.find((each) => each.op === op)?.attributes[name] ?? 0);
  const [rank] = shapes.get(adapterWeights(modules[0])[0]) ?? [1];
  const alpha = Number((attribute('affine', 'alpha') * rank).toPrecision(14)); // undoes the rounding of alpha / rank
  return { rank, alpha, dropout: attribute('dropout', 'rate'), modules };
}

/** What folds the graph's adapter into the weights under it. A user's layer that is only named like one has none. */
export function mergesOf(spec: GraphSpec, shapes: Map<string, number[]>): Merge[] {
  const { modules = [], alpha = 0, rank = 1 } = adapterOf(spec, shapes) ?? {};
  const all = modulesOf(spec);
  const merges = modules.map((name) => {
    const [a, b] = adapterWeights(name);
    return { weight: `${name}.weight`, a, b, scale: alpha / rank, isTransposed: all.get(name)?.isTransposed ?? false };
  });
  return merges.filter(({ a }) => shapes.has(a));
}

/** The shapes of A and B for a weight of `shape`. */
export function adapterShapes({ isTransposed }: Module, shape: number[], rank: number): [number[], number[]] {
  const [units, inputs, ...window] = isTransposed ? [...shape].reverse() : shape;
  return [
    [rank, inputs, ...window],
    [units, rank, ...window.map(() => 1)],
  ];
}

export function withoutAdapter(graph: Graph): Graph {
  return Graph.from(graph.spec, (value, tensor, inputs) => (isSum(value) ? inputs[0] : tensor));
}

/** Replaces any adapter that `graph` has. B starts at zero, so the outputs are at first those of the base. */
export function withAdapter(graph: Graph, shapes: Map<string, number[]>, adapter: Adapter): Graph {
  const { spec } = withoutAdapter(graph);
  const modules = modulesOf(spec);
  const names = new Map(adapter.modules.map((name) => [modules.get(name)?.node as ValueSpec, name]));

  function adapt(name: string, output: Tensor, x: Tensor): Tensor {
    const module = modules.get(name) as Module;
    const { op, attributes } = module.node;
    const owner = { kind: 'lora', name: name + SUM };
    const [a, b] = adapterShapes(module, shapes.get(`${name}.weight`) as number[], adapter.rank).map((shape, index) =>
      weight(
        { kind: 'lora', name: adapterWeights(name)[index] },
        { suffix: '', shape, initializer: [FAN_IN, ZEROS][index] },
      ),
    );
    const dropped = adapter.dropout > 0 ? node('dropout', [x], { rate: adapter.dropout }, owner) : x;
    const down = node(op, [dropped, a], op === 'conv2d' ? attributes : {}, owner);
    const scaled = node('affine', [down], { alpha: adapter.alpha / adapter.rank }, owner);
    return node('add', [output, node(op, [scaled, b], {}, owner)], {}, owner);
  }
  return Graph.from(spec, (value, tensor, [x]) =>
    names.has(value) ? adapt(names.get(value) as string, tensor, x) : tensor,
  );
}

/** `weight += scale * b a`, by the names of the three. */
export interface Merge {
  weight: string;
  a: string;
  b: string;
  scale: number;
  isTransposed: boolean;
}
