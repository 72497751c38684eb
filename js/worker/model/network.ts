import { wt_dtype, type Pointer } from '#core';
import { invalid, WasmTrainError } from '../../base/errors.js';
import { OPEN } from '../../base/shape.js';
import { weightsOf, type GraphSpec, type ValueSpec } from '../../graph/spec.js';
import type { NetworkInfo } from '../../protocol/reports.js';
import type { Core } from '../wasm/core.js';
import { scoped, type Scope } from '../wasm/scope.js';
import type { Work } from '../work.js';
import { Parameter } from './parameter.js';

type Parameters = ReadonlyMap<string, Parameter>;

/** A dimension that differs between these two lengths depends on the length. */
const PROBE_LENGTHS = [256, 512];

const VALUES_AT_ONCE = 32;

/** A model's weights, and the graphs that are built over them. */
export class Network {
  readonly store: Pointer;
  readonly #core: Core;
  readonly #fuses: boolean;
  #parameters: Parameters = new Map();

  constructor(core: Core, seed: number, fuses = true) {
    this.#fuses = fuses;
    this.#core = core;
    this.store = core.check(core.wasm.wt_store_create(core.backend, seed, core.status));
  }

  /** In the order in which the graph uses them. */
  get parameters(): Parameter[] {
    return [...this.#parameters.values()];
  }

  get parametersByName(): Parameter[] {
    return this.parameters.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** The weights that train, and the state that follows them. */
  get trained(): Parameter[] {
    return this.parameters.filter(({ rate }) => rate > 0);
  }

  get bytes(): number {
    return this.parameters.reduce((sum, parameter) => sum + parameter.byteLength, 0);
  }

  get seed(): number {
    return this.#core.wasm.wt_store_seed(this.store);
  }

  get updates(): number {
    return this.#core.wasm.wt_store_updates(this.store);
  }

  parameter(name: string, among = this.#parameters): Parameter {
    const found = among.get(name);
    if (!found) throw new WasmTrainError('NOT_FOUND', `The model has no weight "${name}".`);
    return found;
  }

  /** Changes nothing unless it succeeds. A new weight with no initializer is the caller's to write. */
  async define(work: Work, spec: GraphSpec): Promise<NetworkInfo> {
    const before = this.#parameters;
    const after = new Map<string, Parameter>();
    try {
      const weights = weightsOf(spec);
      const added = new Set(weights.filter(({ name, initializer }) => initializer || !before.has(name)));
      for (const weight of weights) {
        after.set(weight.name, added.has(weight) ? new Parameter(this.#core, weight) : this.parameter(weight.name));
      }
      const graph = await this.buildGraphInSlices(work, work.scope, spec, after);
      const outputShapes = this.shapesOf(
        graph,
        spec.outputs.map(({ value }) => value),
      );

      for (const { name } of added) this.parameter(name, after).allocate();
      for (const { name, initializer, frozen } of added) {
        const parameter = this.parameter(name, after);
        if (initializer) await parameter.fill(work, this.store, initializer);
        parameter.setRate(frozen ? 0 : 1);
      }
      this.#assign(work.scope, after);
      return { weightShapes: new Map(this.parameters.map(({ name, shape }) => [name, shape])), outputShapes };
    } finally {
      for (const parameter of new Set([...before.values(), ...after.values()])) {
        if (this.#parameters.get(parameter.name) !== parameter) parameter.destroy();
      }
    }
  }

  hasRates(rates: Map<string, number>): boolean {
    return this.parameters.every(({ name, follows, rate }) => rate === (rates.get(follows ?? name) ?? 0));
  }

  /** Weights that `rates` leaves out are frozen. */
  setRates(rates: Map<string, number>): void {
    const before = this.parameters.map(({ rate }) => rate);
    try {
      for (const parameter of this.parameters) parameter.setRate(rates.get(parameter.follows ?? parameter.name) ?? 0);
    } catch (error) {
      // Thawing a narrow weight takes memory, and going back does not.
      this.parameters.forEach((parameter, index) => parameter.setRate(before[index]));
      throw error;
    }
  }

  /** The graph belongs to `owner`. */
  buildGraph(owner: Scope, spec: GraphSpec, parameters = this.#parameters): Pointer {
    const graph = this.#createGraph(owner);
    this.#addValues(graph, spec.values, parameters);
    return this.#addOutputs(graph, spec);
  }

  /** The same, for work that a cancel must get into. */
  async buildGraphInSlices(work: Work, owner: Scope, spec: GraphSpec, parameters = this.#parameters): Promise<Pointer> {
    const graph = this.#createGraph(owner);
    await work.inPieces(spec.values.length, VALUES_AT_ONCE, (first, count) =>
      this.#addValues(graph, spec.values.slice(first, first + count), parameters),
    );
    return this.#addOutputs(graph, spec);
  }

  #createGraph(owner: Scope): Pointer {
    const { wasm, status } = this.#core;
    const graph = owner.own(wasm.wt_graph_create(status), wasm.wt_graph_destroy);
    if (!this.#fuses) wasm.wt_graph_keep_ops_apart(graph);
    return graph;
  }

  #addValues(graph: Pointer, values: ValueSpec[], parameters: Parameters): void {
    const core = this.#core;
    for (const value of values) {
      if (scoped(core, (scope) => this.#addValue(scope, graph, value, parameters)) < 0) throw core.error();
    }
  }

  #addOutputs(graph: Pointer, { outputs }: GraphSpec): Pointer {
    const core = this.#core;
    for (const { value } of outputs) core.check(core.wasm.wt_graph_add_output(graph, value, core.status));
    return graph;
  }

  #addValue(scope: Scope, graph: Pointer, value: ValueSpec, parameters: Parameters): number {
    const { wasm, status } = this.#core;
    switch (value.kind) {
      case 'input': {
        const dtype = wt_dtype.indexOf(value.dtype);
        return wasm.wt_graph_add_input(graph, scope.text(value.name), scope.shape(value.shape), dtype, status);
      }
      case 'weight':
        return wasm.wt_graph_add_parameter(graph, this.parameter(value.name, parameters).pointer, status);
      case 'constant': {
        const values = scope.copy(Float32Array.from(value.values));
        return wasm.wt_graph_add_constant(graph, scope.shape(value.shape), values, status);
      }
      case 'node': {
        for (const [name, setting] of Object.entries(value.attributes)) {
          const numbers = Float64Array.from([setting].flat());
          this.#core.check(
            wasm.wt_graph_set_attribute(graph, scope.text(name), scope.copy(numbers), numbers.length, status),
          );
        }
        const inputs = scope.copy(Int32Array.from(value.inputs));
        const op = scope.text(value.op);
        return wasm.wt_graph_add_node(graph, op, scope.text(value.name), inputs, value.inputs.length, status);
      }
    }
  }

  shapesOf(graph: Pointer, values: number[]): number[][] {
    const core = this.#core;
    const [first, second] = PROBE_LENGTHS.map((length) =>
      values.map((value) => {
        const shape = core.wasm.wt_graph_shape(graph, value, length, core.status);
        if (shape !== 0) return core.shape(shape).dims;
        throw invalid(`${core.error().message} An input takes any length, so fix that length or pool over it first.`);
      }),
    );
    return first.map((shape, index) => shape.map((size, axis) => (size === second[index][axis] ? size : OPEN)));
  }

  #assign(scope: Scope, parameters: Parameters): void {
    const core = this.#core;
    const pointers = scope.copy(Uint32Array.from(parameters.values(), ({ pointer }) => pointer));
    core.check(core.wasm.wt_store_assign(this.store, pointers, parameters.size, core.status));
    this.#parameters = parameters;
  }
}
