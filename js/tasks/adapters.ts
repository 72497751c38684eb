// Adds a LoRA adapter to a task's model.

import { describe, invalid } from '../base/errors.js';
import type { Options } from '../base/options.js';
import type { AdaptableFamily } from '../families/family.js';
import {
  adapterOf,
  adapterWeights,
  chooseModules,
  mergesOf,
  modulesOf,
  withAdapter,
  withoutAdapter,
} from '../graph/lora.js';
import type { Adapter, LORA_RULES, Merge } from '../graph/lora.js';
import type { Network } from '../model/network.js';
import type { AdapterTraits } from './description.js';
import type { Base, TaskState } from './state.js';
import type { Undo } from './undo.js';

const DEFAULT_RANK = 8;
export const CONFIG = 'config.json';

export function baseFor({ base }: TaskState, caller: string): Base {
  if (!base?.configs[CONFIG]) throw invalid(`${caller} needs a model that came from fromPretrained.`);
  return base;
}

export function familyFor(state: TaskState, caller: string): AdaptableFamily {
  const { configs, source } = baseFor(state, caller);
  return (state.description.adapters as AdapterTraits).familyOf(configs[CONFIG], source);
}

/** These are trained whole, and travel with the adapter. */
export function headWeightsOf({ head }: TaskState): string[] {
  return head ? [...head.weights, ...head.companions] : [];
}

export function mergesIn({ session: { network } }: TaskState): Merge[] {
  return mergesOf(network.graph.spec, network.weightShapes);
}

/** All but the adapter's. */
export function baseWeightsOf(state: TaskState): string[] {
  const own = new Set(mergesIn(state).flatMap(({ a, b }) => [a, b]));
  return state.session.network.weights.filter((name) => !own.has(name));
}

/** Gives the model this adapter, or none. Every weight keeps its value, but for those of an adapter that `isNew`. */
export function defineAdapter(network: Network, adapter: Adapter | undefined, isNew = false): Promise<void> {
  const graph = adapter ? withAdapter(network.graph, network.weightShapes, adapter) : withoutAdapter(network.graph);
  const fresh = new Set(isNew ? adapter?.modules.flatMap(adapterWeights) : []);
  return network.define(graph, undefined, (weight) =>
    fresh.has(weight.name) ? weight : { ...weight, initializer: undefined },
  );
}

function refuseChange(present: Adapter, wanted: Adapter): void {
  const changed = (['rank', 'alpha', 'modules'] as const).find((key) => String(present[key]) !== String(wanted[key]));
  if (!changed) return;
  const fault = changed === 'modules' ? 'other targetModules' : `${changed} ${describe(present[changed])}`;
  throw invalid(
    `The model already has an adapter with ${fault}. Leave out "lora" to train it on, or first call mergeAdapter() or loadAdapter(null).`,
  );
}

/** Adds an adapter, unless the model has one to train on, and gives its weights. The caller has the turn. */
export async function attachAdapter(state: TaskState, options: Options<typeof LORA_RULES> = {}, undos: Undo[]) {
  const { network } = state.session;
  const { graph, weightShapes } = network;
  const { loraTargets } = familyFor(state, 'tune: "lora"');
  const present = adapterOf(graph.spec, weightShapes);
  const { rank = present?.rank ?? DEFAULT_RANK, alpha = present?.alpha ?? 2 * rank } = options;
  const { dropout = present?.dropout ?? 0, targetModules } = options;
  const headWeights = headWeightsOf(state);
  const adaptable = [...modulesOf(graph.spec).keys()].filter((name) => !headWeights.includes(`${name}.weight`));
  const modules = present && !targetModules ? present.modules : chooseModules(adaptable, targetModules ?? loraTargets);
  const wanted = { rank, alpha, dropout, modules };
  if (present) refuseChange(present, wanted);
  if (present?.dropout !== dropout) {
    await defineAdapter(network, wanted, !present);
    undos.push(() => network.define(graph, undefined, (weight) => ({ ...weight, initializer: undefined })));
  }
  return modules.flatMap(adapterWeights);
}
