// The dense layer that turns a classifier's features into one logit for each label.

import { invalid } from '../base/errors.js';
import type { Graph } from '../graph/graph.js';
import { dense } from '../graph/layers/weighted.js';
import { ZEROS } from '../graph/settings.js';
import { node, ownInput, type Tensor } from '../graph/tensor.js';
import type { Session } from '../model/session.js';
import { LABEL_COLUMN } from './examples.js';
import type { Undo } from './tuning.js';

export const FEATURES_COLUMN = '@features';

export interface HeadSettings {
  /** The layer's name. */
  name: string;
  /** Empty while the model ends in its features. */
  labels: string[];
  /** False while the labels are those that the model was pretrained on, which the first `fit` replaces. */
  isOwn: boolean;
}

/** A view of a session's model as features and a head. */
export class Head {
  readonly #session: Session;
  #settings: HeadSettings;

  constructor(session: Session, settings: HeadSettings) {
    this.#session = session;
    this.#settings = settings;
    const { definition } = this.#output;
    const [shape] = session.info.outputShapes;
    const { length } = settings.labels;
    const isDense =
      definition.kind === 'node' &&
      definition.op === 'dense' &&
      this.weights.every((name) => session.info.weightShapes.has(name));
    if (shape.length !== 1 || (length > 0 && (!isDense || shape[0] !== length))) {
      throw invalid(`The model does not end in a dense layer with a unit for each of its ${length} labels.`);
    }
  }

  get settings(): HeadSettings {
    return this.#settings;
  }

  get weights(): [string, string] {
    return [`${this.#settings.name}.weight`, `${this.#settings.name}.bias`];
  }

  /** PEFT knows a head by the end of its name, so to PEFT a layer such as DistilBERT's `pre_classifier` is part of it. */
  get companions(): string[] {
    const isAlike = (name: string): boolean => this.weights.some((own) => name !== own && name.endsWith(own));
    return [...this.#session.info.weightShapes.keys()].filter(isAlike);
  }

  get featureWidth(): number {
    const { weightShapes, outputShapes } = this.#session.info;
    return weightShapes.get(this.weights[0])?.[1] ?? outputShapes[0][0];
  }

  /** The labels after learning from `seen`. Known ones keep their places. */
  labelsWith(seen: string[]): string[] {
    return [...new Set([...(this.#settings.isOwn ? this.#settings.labels : []), ...seen])];
  }

  featuresGraph(): Graph {
    const { graph } = this.#session;
    return graph.derive(graph.inputs, [{ name: 'features', tensor: this.#features }]);
  }

  scoresGraph(): Graph {
    const { graph } = this.#session;
    return graph.derive(graph.inputs, [{ name: 'scores', tensor: node('softmax', [this.#output]) }]);
  }

  /** The loss and accuracy, from the model's inputs or from features that are already computed. */
  lossGraph(from: 'inputs' | 'features'): Graph {
    const { graph } = this.#session;
    let [inputs, logits] = [graph.inputs, this.#output];
    if (from === 'features') {
      inputs = [ownInput(FEATURES_COLUMN, [this.featureWidth])];
      logits = node('dense', [inputs[0], ...this.#operands.slice(1)]);
    }
    const labels = ownInput(LABEL_COLUMN, [], 'int32');
    return graph.derive(
      [...inputs, labels],
      [
        { name: 'loss', tensor: node('crossEntropy', [logits, labels]) },
        { name: 'accuracy', tensor: node('classMatch', [logits, labels]) },
      ],
    );
  }

  /** Makes room for `labels`, keeping what known ones have learned. */
  async adopt(labels: string[]): Promise<Undo> {
    const session = this.#session;
    const [before, graph] = [this.#settings, session.graph];
    if (before.isOwn && labels.length === before.labels.length) return () => Promise.resolve();
    const old = before.labels.length > 0 ? await session.engine.call('getWeights', [this.weights]) : {};
    const oldValues = Object.entries(old).map(([name, { data }]) => [name, data] as const);

    await this.replace(labels);
    if (before.isOwn) {
      const grown = await session.engine.call('getWeights', [this.weights]);
      for (const [name, values] of oldValues) grown[name].data.set(values);
      await session.engine.call('setWeights', [new Map(this.weights.map((name) => [name, grown[name].data]))]);
    }
    return async () => {
      await this.#define(graph, before);
      await session.engine.call('setWeights', [new Map(oldValues)]);
    };
  }

  /** Starts afresh, with a unit for each of `labels`. */
  replace(labels: string[]): Promise<void> {
    const [{ graph }, { name }] = [this.#session, this.#settings];
    const logits = dense({ name, units: labels.length })(this.#features);
    return this.#define(graph.derive(graph.inputs, [{ tensor: logits }]), { name, labels, isOwn: true });
  }

  get #output(): Tensor {
    return this.#session.graph.outputs[0].tensor;
  }

  get #operands(): Tensor[] {
    const { definition } = this.#output;
    return definition.kind === 'node' ? definition.inputs : [];
  }

  get #features(): Tensor {
    return this.#settings.labels.length > 0 ? this.#operands[0] : this.#output;
  }

  /** Only the head starts afresh. */
  async #define(graph: Graph, settings: HeadSettings): Promise<void> {
    await this.#session.define(graph, undefined, ({ initializer, ...weight }) =>
      this.weights.includes(weight.name) ? { ...weight, initializer: initializer ?? ZEROS } : weight,
    );
    this.#settings = settings;
  }
}
