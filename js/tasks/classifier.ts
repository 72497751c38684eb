// What the classifiers of photos and of texts share: labels, a head, and the ways to tune.

import { ignore } from '../base/async.js';
import { invalid, quoteAll } from '../base/errors.js';
import { orderedJson } from '../base/json.js';
import { anything, arrayOf, boolean, count, fraction, identifier, oneOf, readOptions } from '../base/options.js';
import { record, signal, type Options, type Rule } from '../base/options.js';
import { onProgress, type Progress } from '../base/progress.js';
import { loraOptions, type LoraOptions } from '../graph/lora.js';
import type { SampleSet } from '../model/data/sample-set.js';
import { ESTIMATE_RULES } from '../model/estimate.js';
import { DEFAULT_BATCH_SIZE, TRAINING_RULES, type Training } from '../model/fit-options.js';
import type { StreamOptions, TrainingOptions } from '../model/fit-types.js';
import type { Prepared } from '../model/fit.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import type { Stage } from '../model/streams/feed.js';
import { streamRules } from '../model/streams/options.js';
import type { StreamTrainer } from '../model/streams/stream-trainer.js';
import type { FitResult, MemoryInfo } from '../protocol/reports.js';
import { Adapters, type AdapterTraits } from './adapters.js';
import { classWeights, label, LABEL_COLUMN, labelColumns, rank, readExample, readExamples } from './examples.js';
import type { Example, Prediction, ReadExample, Titled } from './examples.js';
import { Head, type HeadSettings } from './head.js';
import { featuresColumn, Passes, type Reader, type Tally } from './passes.js';
import { streamTask } from './streaming.js';
import { epochsFor, estimateAndUndo, fitOrUndo, type Undo } from './tuning.js';

export type Tune = 'head' | 'lora' | 'all';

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

export type ClassifierStreamOptions<FitOptions> = StreamOptions<FitOptions> & {
  /** Every label that will be pushed, but for those that the classifier has learned already. */
  labels?: readonly string[];
};

export interface ClassifierPredictOptions {
  /** How many labels to give. By default all. */
  topK?: number;
  signal?: AbortSignal;
}

export interface ClassifierEvaluateOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => unknown;
}

/** A share to hold out, or data of its own. @internal */
export const validation: Rule<number | unknown[]> = (value, name) =>
  Array.isArray(value) ? (value as unknown[]) : fraction(value, name);

/** @internal */
export const CLASSIFIER_FIT_RULES = {
  tune: oneOf('head', 'lora', 'all'),
  lora: loraOptions,
  ...TRAINING_RULES,
  validation,
  classWeight: anything,
  loss: oneOf('crossEntropy'),
};

/** @internal */
export const CLASSIFIER_STREAM_RULES = { ...streamRules(CLASSIFIER_FIT_RULES), labels: arrayOf(label) };

/** @internal */
export const CLASSIFIER_ESTIMATE_RULES = { ...CLASSIFIER_FIT_RULES, ...ESTIMATE_RULES };

/** What a task decides about a run. @internal */
export interface Recipe {
  tune: Tune;
  augment: boolean;
  /** What `onProgress` calls the reading of inputs. */
  phase: string;
  /** For tuning more than the head. */
  defaults(examples: number): Training;
  /** How many times as fast a head learns as the layers under it, unless the caller chose the learning rate. */
  headRate: number;
  /** The same if they did. 1 by default. */
  leastHeadRate?: number;
  /** Whatever else changes the data, such as its preprocessing. */
  context: unknown;
  /** An ordinary input. A stream has none yet when it must know how large features are. */
  probe: unknown;
  /** What estimates take an input to be: its most tokens, or the bytes of a stored photo. */
  size: { length: number } | { sampleBytes: number };
}

/** @internal */
export function readHeadSettings(given: unknown): HeadSettings {
  const fields = record(given, 'head');
  return {
    name: identifier(fields.name, 'head.name'),
    labels: arrayOf(label)(fields.labels, 'head.labels'),
    isOwn: boolean(fields.isOwn, 'head.isOwn'),
  };
}

/** An Adam step moves a logit by up to the learning rate times the sum of the features' sizes. This is that product. */
const HEAD_LOGIT_STEP = 0.25;

function headDefaults(rows: Float32Array[], count = rows.length): Training {
  const sample = rows.slice(0, 256);
  const size =
    sample.reduce((sum, row) => row.reduce((total, value) => total + Math.abs(value), sum), 0) / sample.length;
  // A power of two, so that builds whose features differ in their last bits still agree on the run.
  const learningRate = size > 0 && Number.isFinite(size) ? 2 ** Math.round(Math.log2(HEAD_LOGIT_STEP / size)) : 1e-3;
  return { optimizer: { learningRate }, epochs: epochsFor(count, DEFAULT_BATCH_SIZE, 20, 300) };
}

function refuseFeatures(examples: ReadExample[], tune: Tune): void {
  const bare = examples.find(({ features }) => features);
  if (bare) throw invalid(`tune: "${tune}" needs ${bare.title}. Features alone can train only the head.`);
}

function tallyFor(phase: string, total: number, report: Training['onProgress']): Tally {
  let done = 0;
  report?.({ phase, done, total });
  return (more) => report?.({ phase, done: (done += more), total });
}

interface Loaded {
  sets: SampleSet[];
  ids: string[][];
  defaults: Training;
}

/** @internal */
export class Classifier<Item> {
  readonly head: Head;
  readonly adapters: Adapters;
  readonly #session: Session;
  readonly #passes: Passes<Item>;
  /** The features of the last `fit`, by input, and the weights that gave them. */
  #known = { weights: '', rows: new Map<string, Float32Array>() };

  constructor(session: Session, head: HeadSettings, reader: Reader<Item>, traits: AdapterTraits) {
    this.#session = session;
    this.head = new Head(session, head);
    this.adapters = new Adapters(session, { ...traits, head: this.head });
    this.#passes = new Passes(session, reader);
  }

  async fit(given: unknown, options: Options<typeof CLASSIFIER_FIT_RULES>, recipe: Recipe): Promise<FitResult> {
    const session = this.#session;
    const examples = readExamples(given, 'examples', this.head.featureWidth);
    const groups = [examples];
    if (Array.isArray(options.validation))
      groups.push(readExamples(options.validation, 'validation', this.head.featureWidth));

    return fitOrUndo(session, options, async (job, undos) => {
      const labels = this.head.labelsWith(examples.map((example) => example.label));
      if (labels.length < 2) throw invalid(`A classifier needs two labels or more, but has only ${quoteAll(labels)}.`);
      const targets = groups.map((group) => labelColumns(group, labels));
      const weights = options.classWeight !== undefined && classWeights(options.classWeight, examples, labels);

      const isHeadOnly = recipe.tune === 'head';
      const tally = tallyFor(isHeadOnly ? 'features' : recipe.phase, groups.flat().length, options.onProgress);
      const { sets, ids, defaults } = await (isHeadOnly
        ? this.#loadFeatures(groups, job, tally)
        : this.#loadInputs(groups, job, tally, recipe));
      for (const [index, set] of sets.entries()) await set.upload(targets[index], job.signal);
      const marks = groups.map((group) => group.map((example) => [example.label, example.weight]));
      const data = orderedJson([labels, ids, marks, recipe.context, !isHeadOnly && recipe.augment]);
      const dataId = await session.engine.call('checksum', [data]);

      await session.inTurn(job, () => this.#adapt(labels, recipe, options, undos));
      return {
        ...this.#objective(recipe, weights),
        samples: sets[0],
        validation: sets[1] ?? options.validation,
        dataId,
        defaults: options.maxSteps === undefined ? defaults : { ...defaults, epochs: undefined },
      };
    });
  }

  fitStream<Input>(
    options: Options<typeof CLASSIFIER_STREAM_RULES>,
    recipe: Recipe,
    encode: () => Promise<Uint8Array<ArrayBuffer>>,
  ): StreamTrainer<Example<Input>> {
    const [session, { reader }] = [this.#session, this.#passes];
    const isHeadOnly = recipe.tune === 'head';
    return streamTask(session, options, {
      encode,
      copy: (example) => this.#copy(readExample(example, 'example', this.head.featureWidth), recipe, options.signal),
      prepare: async (job, undos, count) => {
        const labels = this.head.labelsWith(options.labels ?? []);
        if (labels.length < 2) throw invalid('fitStream needs the option "labels", with two labels or more.');
        const weights = options.classWeight !== undefined && classWeights(options.classWeight, [], labels);
        const samples = job.newSamples();
        if (!isHeadOnly) await reader.append(samples, [], job, recipe.augment);
        const defaults = isHeadOnly ? headDefaults(await this.#probe(recipe, job), count) : recipe.defaults(count);

        await session.inTurn(job, () => this.#adapt(labels, recipe, options, undos));
        return {
          ...this.#objective(recipe, weights),
          samples,
          dataId: orderedJson([labels, recipe.context, !isHeadOnly && recipe.augment]),
          defaults,
        };
      },
    });
  }

  estimateMemory(options: Options<typeof CLASSIFIER_ESTIMATE_RULES>, recipe: Recipe): Promise<MemoryInfo> {
    const [session, { head }] = [this.#session, this];
    return estimateAndUndo(session, options, async (undos) => {
      const known = head.labelsWith([]);
      const rates = await this.#attach(known.length > 0 ? known : ['a', 'b'], recipe, options, undos);
      const run = { ...recipe.size, hasAccuracy: true, trainable: [...rates.keys()] };
      if (recipe.tune !== 'head') {
        return { ...run, graph: session.program(head.lossGraph('inputs')), defaults: recipe.defaults(1) };
      }
      const features = { graph: session.program(head.featuresGraph()), batchSize: this.#passes.reader.batchSize };
      return { ...run, graph: session.program(head.lossGraph('features')), features, sampleBytes: undefined };
    });
  }

  async predict(inputs: Titled[], options: unknown): Promise<Prediction[][]> {
    const { topK, signal: given } = readOptions(options, { topK: count, signal }, 'predict');
    let labels: string[] = [];
    const graphOf = () => {
      labels = this.#labelsOrThrow('predict');
      return this.head.scoresGraph();
    };
    const rows = await this.#passes.map(graphOf, inputs, given);
    return rows.map((row) => rank(labels, row, topK));
  }

  async embed(inputs: Titled[], options: unknown): Promise<Float32Array[]> {
    return this.#passes.map(() => this.head.featuresGraph(), inputs, readOptions(options, { signal }, 'embed').signal);
  }

  async evaluate(given: unknown, options: unknown): Promise<{ loss: number; accuracy: number }> {
    const session = this.#session;
    const settings = readOptions(options, { signal, onProgress }, 'evaluate');
    const examples = readExamples(given, 'examples', this.head.featureWidth);
    return session.read(settings.signal, async (job) => {
      const targets = labelColumns(examples, this.#labelsOrThrow('evaluate'));
      const tally = tallyFor('features', examples.length, settings.onProgress);
      const { rows } = await this.#passes.features(this.head.featuresGraph(), examples, job, tally);
      const { id: samples } = await job.upload([featuresColumn(rows), ...targets]);
      const request = {
        graph: session.program(this.head.lossGraph('features')),
        samples,
        batchSize: DEFAULT_BATCH_SIZE,
      };
      const { loss, accuracy } = await session.engine.call('evaluate', [request], { signal: job.signal });
      return { loss, accuracy: accuracy as number };
    });
  }

  #labelsOrThrow(caller: string): string[] {
    const { labels } = this.head.settings;
    if (labels.length === 0) throw invalid(`The classifier has no labels yet. Call fit before ${caller}.`);
    return labels;
  }

  #objective({ tune }: Recipe, weights: number[] | false): Omit<Prepared, 'samples'> {
    return {
      graph: this.#session.program(this.head.lossGraph(tune === 'head' ? 'features' : 'inputs')),
      hasAccuracy: true,
      ...(weights && { classWeight: { column: LABEL_COLUMN, weights }, perWeight: true }),
    };
  }

  async #probe({ probe }: Recipe, job: Job): Promise<Float32Array[]> {
    const items = await this.#passes.reader.read([{ input: probe, title: 'A trial input' }], job.signal);
    return this.#passes.run(this.head.featuresGraph(), items, job);
  }

  /** The input is read at once, since a video's frame does not wait. */
  #copy(example: ReadExample, { tune, augment }: Recipe, signal: AbortSignal | undefined): Stage {
    const passes = this.#passes;
    if (tune !== 'head') refuseFeatures([example], tune);
    const reading = passes.reader.read(example.features ? [] : [example], signal);
    reading.catch(ignore);
    return async (job) => {
      const items = await reading;
      const columns = labelColumns([example], this.head.settings.labels);
      if (tune === 'head') {
        const rows = example.features ? [example.features] : await passes.run(this.head.featuresGraph(), items, job);
        return { columns: [featuresColumn(rows), ...columns] };
      }
      const samples = job.newSamples();
      await passes.reader.append(samples, items, job, augment);
      return { samples, columns };
    };
  }

  async #loadFeatures(groups: ReadExample[][], job: Job, tally: Tally): Promise<Loaded> {
    const { engine, info } = this.#session;
    const body = [...info.weightShapes.keys()].filter((name) => !this.head.weights.includes(name));
    const weights = [...(await engine.call('hashWeights', [body], { signal: job.signal })).values()].join();
    if (this.#known.weights !== weights) this.#known = { weights, rows: new Map() };

    const loaded: Loaded = { sets: [], ids: [], defaults: {} };
    for (const group of groups) {
      const { rows, ids } = await this.#passes.features(this.head.featuresGraph(), group, job, tally, this.#known.rows);
      if (group === groups[0]) loaded.defaults = headDefaults(rows);
      loaded.sets.push(await job.upload([featuresColumn(rows)]));
      loaded.ids.push(ids);
    }
    const used = new Set(loaded.ids.flat());
    for (const id of this.#known.rows.keys()) if (!used.has(id)) this.#known.rows.delete(id);
    return loaded;
  }

  async #loadInputs(groups: ReadExample[][], job: Job, tally: Tally, recipe: Recipe): Promise<Loaded> {
    refuseFeatures(groups.flat(), recipe.tune);
    const loaded: Loaded = { sets: [], ids: [], defaults: recipe.defaults(groups[0].length) };
    for (const group of groups) {
      const { samples, ids } = await this.#passes.load(group, job, tally, recipe.augment);
      loaded.sets.push(samples);
      loaded.ids.push(ids);
    }
    return loaded;
  }

  async #adapt(labels: string[], recipe: Recipe, options: Options<typeof CLASSIFIER_FIT_RULES>, undos: Undo[]) {
    await this.#session.setRates(await this.#attach(labels, recipe, options, undos));
  }

  /** Fits the head to the labels and adds any adapter. Gives the rates of what is to be tuned. */
  async #attach(
    labels: string[],
    recipe: Recipe,
    options: Options<typeof CLASSIFIER_FIT_RULES>,
    undos: Undo[],
  ): Promise<Map<string, number>> {
    const [session, { head, adapters }, { tune }] = [this.#session, this, recipe];
    undos.push(await head.adopt(labels));
    if (tune === 'lora') await adapters.attach(options.lora, undos);

    const boost = options.optimizer?.learningRate === undefined ? recipe.headRate : (recipe.leastHeadRate ?? 1);
    const headRate = tune === 'head' ? 1 : boost;
    const body = { head: [], lora: adapters.weights, all: session.learnable }[tune];
    const rates = new Map(body.map((name) => [name, 1]));
    for (const name of head.weights) rates.set(name, headRate);
    return rates;
  }
}
