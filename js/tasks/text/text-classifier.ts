import { decodeText } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import { boolean, count, readOptions, record, type Options } from '../../base/options.js';
import { ModelConfig } from '../../families/config.js';
import { encoderOf } from '../../families/encoders/index.js';
import { Graph } from '../../graph/graph.js';
import { dense } from '../../graph/layers/weighted.js';
import { input } from '../../graph/tensor.js';
import { Repository } from '../../hub/repository.js';
import type { FileSource } from '../../hub/sources.js';
import { openWeights } from '../../hub/weights.js';
import type { Training } from '../../model/fit-options.js';
import type { EstimateOptions } from '../../model/fit-types.js';
import type { CallOptions } from '../../model/model.js';
import { Session } from '../../model/session.js';
import type { StreamTrainer } from '../../model/streams/stream-trainer.js';
import type { FitResult, MemoryInfo } from '../../protocol/reports.js';
import type { ExportedFiles } from '../adapters.js';
import { blamingFile, loadBase, loadTask, PRETRAINED_RULES, saveTask } from '../base.js';
import type { Base, PretrainedOptions, TaskLoadOptions, TaskSaveOptions } from '../base.js';
import { ClassifierTask } from '../classifier-task.js';
import { Classifier, CLASSIFIER_ESTIMATE_RULES, CLASSIFIER_FIT_RULES, CLASSIFIER_STREAM_RULES } from '../classifier.js';
import { readHeadSettings, type ClassifierFitOptions, type ClassifierStreamOptions } from '../classifier.js';
import type { Recipe } from '../classifier.js';
import { describeTask } from '../deployment.js';
import { labelSettings, pretrainedLabels, type Example } from '../examples.js';
import type { HeadSettings } from '../head.js';
import { chooseTune, epochsFor } from '../tuning.js';
import { pool, readPooling } from './pooling.js';
import { IDS_INPUT, MASK_INPUT, TextReader } from './text-reader.js';
import { readTokenizerFiles, Tokenizer, TOKENIZER_RULES, type TokenizerOptions } from './tokenizer.js';

export interface TextClassifierOptions extends PretrainedOptions, TokenizerOptions {
  /** How many tokens of a text are read, special ones included: 128 by default. */
  maxLength?: number;
}

export type TextFitOptions = ClassifierFitOptions<string>;

interface TextSettings {
  maxLength: number;
  /** Whether features have a length of 1. */
  isNormalized: boolean;
}

const TYPE = 'TextClassifier';
const HEAD = 'classifier';
/** Marks an exported config.json whose head reads pooled features, for which Transformers has no class. */
const POOLED_HEAD = 'wasmtrain_pooled_head';
const DEFAULT_MAX_LENGTH = 128;
const TEXTS_PER_STEP = 32;
const ACTIVATION_BUDGET = 2 ** 30;

/** Sorts texts into labels. */
export class TextClassifier extends ClassifierTask<string> {
  readonly #session: Session;
  readonly #reader: TextReader;
  readonly #classifier: Classifier<Int32Array>;
  readonly #settings: TextSettings;
  readonly #base?: Base;

  private constructor(session: Session, tokenizer: Tokenizer, head: HeadSettings, settings: TextSettings, base?: Base) {
    const { addedLength } = tokenizer.info;
    if (settings.maxLength <= addedLength) {
      throw invalid(`maxLength is ${settings.maxLength}, but the special tokens alone take ${addedLength}. Raise it.`);
    }
    const reader = new TextReader(session, tokenizer, settings.maxLength);
    const classifier = new Classifier(session, head, reader, {
      base,
      familyOf: encoderOf,
      hasOwnFeatures: !isClassifier(base?.configs['config.json'] ?? {}),
      files: tokenizer.files,
    });
    super(session, classifier, 'The text');
    this.#session = session;
    this.#classifier = classifier;
    this.#reader = reader;
    this.#settings = settings;
    this.#base = base;
  }

  /** Loads a model by its hub id, the URL of its folder, or in Node a path. */
  static async fromPretrained(source: string | URL, options?: TextClassifierOptions): Promise<TextClassifier> {
    const rules = { ...PRETRAINED_RULES, ...TOKENIZER_RULES, maxLength: count };
    const settings = readOptions(options, rules, 'fromPretrained');
    const repository = await Repository.open(source, settings);
    const title = `"${repository.source}"`;
    const config = new ModelConfig(await repository.json('config.json'));
    const family = encoderOf(config.fields, repository.source);

    const positions = await blamingFile(title, () => config.size('max_position_embeddings', 512));
    const { maxLength = Math.min(DEFAULT_MAX_LENGTH, positions) } = settings;
    if (maxLength > positions)
      throw invalid(`maxLength is ${maxLength}, but ${title} reads ${positions} tokens at most.`);

    const files = await readTokenizerFiles(repository);
    const pooling = isClassifier(config.fields)
      ? undefined
      : await blamingFile(title, () => readPooling(repository, files));
    const weights = await openWeights(repository, settings.onProgress);
    const units = pooling && !config.fields[POOLED_HEAD] ? 0 : weights.find(`${HEAD}.weight`).shape[0];
    const graph = await blamingFile(title, () => {
      const ids = input({ name: IDS_INPUT, shape: [null], dtype: 'int32' });
      const mask = input({ name: MASK_INPUT, shape: [null] });
      const rows = family.encode(ids, mask, config);
      const features = pooling ? pool(rows, mask, pooling) : family.summarize(rows, config);
      return new Graph([ids, mask], [{ tensor: units > 0 ? dense({ name: HEAD, units })(features) : features }]);
    });

    return Session.open(settings, async (session) => {
      const tokenizer = await Tokenizer.open(session, files, title, settings);
      const base = await loadBase(session, graph, repository, weights, settings.signal);
      const head = { name: HEAD, labels: pretrainedLabels(config.fields, units), isOwn: false };
      return new TextClassifier(session, tokenizer, head, { maxLength, isNormalized: !!pooling?.normalize }, base);
    });
  }

  /** Opens what `save` gave. */
  static load(source: FileSource, options?: TaskLoadOptions & TokenizerOptions): Promise<TextClassifier> {
    return loadTask(
      TYPE,
      source,
      options,
      async (session, { head, text }, base, settings, files) => {
        const tokenizer = await Tokenizer.open(session, files, 'the saved task', settings);
        return new TextClassifier(session, tokenizer, readHeadSettings(head), readTextSettings(text), base);
      },
      TOKENIZER_RULES,
    );
  }

  /** `tune` is `'head'` by default. */
  async fit(examples: readonly Example<string>[], options?: TextFitOptions): Promise<FitResult> {
    const settings = readOptions(options, CLASSIFIER_FIT_RULES, 'fit');
    return this.#classifier.fit(examples, settings, this.#beginRecipe(settings));
  }

  /** Like `fit`, for examples that are still to come. */
  fitStream(options?: ClassifierStreamOptions<TextFitOptions>): StreamTrainer<Example<string>> {
    const settings = readOptions(options, CLASSIFIER_STREAM_RULES, 'fitStream');
    return this.#classifier.fitStream(settings, this.#beginRecipe(settings), () => this.save());
  }

  /** What `model.memory()` would give after `fit` with these options, on texts of `maxLength` tokens. */
  async estimateMemory(options?: EstimateOptions<TextFitOptions>): Promise<MemoryInfo> {
    const settings = readOptions(options, CLASSIFIER_ESTIMATE_RULES, 'estimateMemory');
    return this.#classifier.estimateMemory(settings, this.#beginRecipe(settings));
  }

  /** The files of a model folder, with any adapter merged, for Transformers or `fromPretrained`. */
  exportPretrained(options?: CallOptions): Promise<ExportedFiles> {
    return this.#classifier.adapters.exportPretrained(options, (config) => {
      const { labels } = this;
      const pooled = { architectures: undefined, problem_type: undefined, [POOLED_HEAD]: labels.length > 0 };
      return { ...(labels.length > 0 && labelSettings(config, labels)), ...(!isClassifier(config) && pooled) };
    });
  }

  /** One file with the weights, labels and tokenizer. */
  save(options?: TaskSaveOptions): Promise<Uint8Array<ArrayBuffer>> {
    const settings = () => ({ type: TYPE, head: this.#classifier.head.settings, text: this.#settings });
    return saveTask(this.#session, this.#base, settings, options, this.#reader.tokenizer.files);
  }

  /** @internal */
  describeForExport(): Record<string, string> {
    const files = [...this.#reader.tokenizer.files].map(([name, bytes]) => [name, decodeText(bytes)] as const);
    return {
      ...describeTask(TYPE, this.labels, { maxLength: this.#settings.maxLength }),
      ...Object.fromEntries(files),
    };
  }

  /** Each run also gets its own warning of truncation. */
  #beginRecipe(settings: Options<typeof CLASSIFIER_FIT_RULES>): Recipe {
    const tune = chooseTune(settings, 'head');
    const speedUp = tune === 'lora' ? 10 : 1;
    const width = this.#classifier.head.featureWidth;
    // Features of length 1 are this many times smaller than those from a norm layer, so their head has further to go.
    const leastHeadRate = this.#settings.isNormalized ? Math.sqrt(width) : 1;
    this.#reader.reportsTruncation = true;
    return {
      tune,
      augment: false,
      phase: 'tokenize',
      defaults: (count) => ({
        ...(settings.batchSize === undefined && this.#batching()),
        epochs: Math.min(20, epochsFor(count, TEXTS_PER_STEP, 2, 100)),
        optimizer: { learningRate: speedUp * (width > 512 ? 5e-5 : 1e-4) },
        schedule: { type: 'linear', warmupRatio: 0.1 },
      }),
      headRate: (20 / speedUp) * leastHeadRate,
      leastHeadRate,
      context: this.#settings,
      probe: 'the',
      size: { length: this.#settings.maxLength },
    };
  }

  /** Splits a step into as few batches as keep the activations of the longest texts within the budget. */
  #batching(): Training {
    const biases = [...this.#session.info.weightShapes].filter(
      ([name]) => name.endsWith('.bias') && !name.startsWith(HEAD),
    );
    // Backpropagation keeps about two float32 values a token for each unit with a bias.
    const bytesPerText = 8 * this.#settings.maxLength * biases.reduce((sum, [, [units]]) => sum + units, 0);
    let batchSize = TEXTS_PER_STEP;
    while (batchSize > 1 && batchSize * bytesPerText > ACTIVATION_BUDGET) batchSize /= 2;
    return { batchSize, accumulate: TEXTS_PER_STEP / batchSize };
  }
}

/** Whether the model has a head that chooses one of several labels for a text. Any other head is left out. */
function isClassifier({ architectures, id2label, problem_type: problem }: Record<string, unknown>): boolean {
  return (
    String(architectures).endsWith('ForSequenceClassification') &&
    Object.keys(Object(id2label) as object).length !== 1 &&
    (problem ?? 'single_label_classification') === 'single_label_classification'
  );
}

function readTextSettings(given: unknown): TextSettings {
  const { maxLength, isNormalized } = record(given, 'text');
  return { maxLength: count(maxLength, 'maxLength'), isNormalized: boolean(isNormalized, 'isNormalized') };
}
