// What the core knows of each value of a graph.

import type { GraphSpec } from '../../graph/spec.js';
import type { ValueFacts } from '../../protocol/reports.js';
import type { Call } from '../call.js';

export function describeValues({ engine, scope }: Call, graph: string, training: boolean): ValueFacts[] {
  const { core, network } = engine;
  const spec = JSON.parse(graph) as GraphSpec;
  const pointer = network.buildGraph(scope, spec);
  const shapes = network.shapesOf(pointer, [...spec.values.keys()]);
  const hosts = scope.allocate(4 * shapes.length);
  core.check(core.wasm.wt_graph_list_fusions(pointer, training, hosts, core.status));
  const fusions = core.ints(hosts, shapes.length).slice();
  return spec.values.map((value, place) => ({
    shape: shapes[place],
    bytes: value.kind === 'weight' ? network.parameter(value.name).byteLength : 0,
    fusedInto: fusions[place],
  }));
}
