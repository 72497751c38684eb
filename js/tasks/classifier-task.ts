import { Model, type CallOptions } from '../model/model.js';
import type { Session } from '../model/session.js';
import type { AdapterLoadOptions, AdapterSource } from './adapter-reader.js';
import type { ExportedFiles } from './adapters.js';
import type { Classifier, ClassifierEvaluateOptions, ClassifierPredictOptions } from './classifier.js';
import { forEach, type Example, type Prediction } from './examples.js';
import type { Head } from './head.js';

/** The methods that are the same for photos and for texts. */
export abstract class ClassifierTask<Input> {
  /** Takes normalized pixels or tokens, and gives a logit for each label, or features while there are none. */
  readonly model: Model;
  readonly #classifier: Classifier<unknown>;
  readonly #title: string;

  /** `title` is what errors call an input. @internal */
  protected constructor(session: Session, classifier: Classifier<unknown>, title: string) {
    this.model = new Model(session);
    this.#classifier = classifier;
    this.#title = title;
  }

  /** @internal */
  get head(): Head {
    return this.#classifier.head;
  }

  /** In the order of the model's logits. Until the first `fit` they are the pretrained model's, if it has any. */
  get labels(): string[] {
    return [...this.#classifier.head.settings.labels];
  }

  /** The labels with their probabilities, best first. */
  predict(input: Input, options?: ClassifierPredictOptions): Promise<Prediction[]>;
  predict(inputs: readonly Input[], options?: ClassifierPredictOptions): Promise<Prediction[][]>;
  predict(given: unknown, options?: unknown): Promise<unknown> {
    return forEach(given, this.#title, (inputs) => this.#classifier.predict(inputs, options));
  }

  /** The features that the head sees. `fit` takes them too, as `{ features, label }`. */
  embed(input: Input, options?: CallOptions): Promise<Float32Array>;
  embed(inputs: readonly Input[], options?: CallOptions): Promise<Float32Array[]>;
  embed(given: unknown, options?: unknown): Promise<unknown> {
    return forEach(given, this.#title, (inputs) => this.#classifier.embed(inputs, options));
  }

  evaluate(
    examples: readonly Example<Input>[],
    options?: ClassifierEvaluateOptions,
  ): Promise<{ loss: number; accuracy: number }> {
    return this.#classifier.evaluate(examples, options);
  }

  /** The adapter and the head, as the two files that PEFT loads. */
  exportAdapter(options?: CallOptions): Promise<ExportedFiles> {
    return this.#classifier.adapters.export(options);
  }

  /** Swaps in an adapter, with its head and labels if it has them. `null` removes the adapter. */
  loadAdapter(source: AdapterSource | null, options?: AdapterLoadOptions): Promise<void> {
    return this.#classifier.adapters.load(source, options);
  }

  /** Folds the adapter into the weights under it, for good. */
  mergeAdapter(options?: CallOptions): Promise<void> {
    return this.#classifier.adapters.merge(options);
  }

  dispose(): Promise<void> {
    return this.model.dispose();
  }
}
