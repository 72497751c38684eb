import { readOptions, signal } from '../base/options.js';
import type { LoraOptions } from '../graph/lora.js';
import type { TrainingOptions } from '../model/fit-types.js';
import type { CallOptions } from '../model/model.js';
import { AdaptableTask } from './adaptable-task.js';
import type { Tune } from './description.js';
import type { Example } from './examples.js';
import type { Head } from './head.js';
import { Inputs, type InputReader, type Titled } from './inputs.js';
import type { Prediction } from './objectives.js';
import { labelsOf } from './state.js';
import { readPredictOptions, type TaskEvaluateOptions, type TaskPredictOptions } from './task.js';

export interface ClassifierFitOptions<Input> extends TrainingOptions {
  /**
   * `'head'` computes each input's features once and trains the last layer. `'lora'` trains that layer and a small
   * adapter, and `'all'` every layer.
   */
  tune?: Tune;
  lora?: LoraOptions;
  /** A share of the examples to hold out, or examples of its own. */
  validation?: number | readonly Example<Input>[];
  classWeight?: 'balanced' | Record<string, number>;
  loss?: 'crossEntropy';
}

export interface ClassifierTypes<Input, FitOptions> {
  data: readonly Example<Input>[];
  sample: Example<Input>;
  fitOptions: FitOptions;
  dataOptions: {
    /** Every label that will be pushed, but for those that the classifier has learned already. */
    labels?: readonly string[];
  };
  evaluateOptions: TaskEvaluateOptions;
  scores: { loss: number; accuracy: number };
}

/** A task that scores labels for an input, from the features of its backbone. */
export abstract class Classifier<Input, FitOptions = ClassifierFitOptions<Input>> extends AdaptableTask<
  ClassifierTypes<Input, FitOptions>
> {
  /** @internal */
  get head(): Head {
    return this.state.head as Head;
  }

  /** In the order of the model's logits. Until the first `fit` they are the pretrained model's, if it has any. */
  get labels(): string[] {
    return [...labelsOf(this.state)];
  }

  /** The labels with their probabilities, best first. */
  predict(input: Input, options?: TaskPredictOptions): Promise<Prediction[]>;
  predict(inputs: readonly Input[], options?: TaskPredictOptions): Promise<Prediction[][]>;
  async predict(given: unknown, options?: unknown): Promise<unknown> {
    const settings = readPredictOptions(options);
    const inputs = this.#take(given, settings.signal);
    const answers = await this.answer(() => inputs, settings);
    return Array.isArray(given) ? answers : answers[0];
  }

  /** The features that the head sees. `fit` takes them too, as `{ features, label }`. */
  embed(input: Input, options?: CallOptions): Promise<Float32Array>;
  embed(inputs: readonly Input[], options?: CallOptions): Promise<Float32Array[]>;
  async embed(given: unknown, options?: unknown): Promise<unknown> {
    const settings = readOptions(options, { signal }, 'embed');
    const inputs = this.#take(given, settings.signal);
    const { rows } = await this.state.session.calls.read(settings.signal, (job) => this.head.features(inputs, job));
    const copies = rows.map((row) => row.slice());
    return Array.isArray(given) ? copies : copies[0];
  }

  #take(given: unknown, signal: AbortSignal | undefined): Inputs {
    const reader = this.state.description.reader.inputs as InputReader<Titled>;
    const { title = 'The input' } = reader;
    const list = Array.isArray(given)
      ? Array.from(given as unknown[], (input, index) => ({ input, title: `${title} at index ${index}` }))
      : [{ input: given, title }];
    return new Inputs(reader, list).readAhead(signal);
  }
}
