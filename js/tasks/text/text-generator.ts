import { invalid } from '../../base/errors.js';
import { arrayOf, count, fraction, integerFrom, oneOf, readOptions, record, signal } from '../../base/options.js';
import type { Options, Rule } from '../../base/options.js';
import { onProgress } from '../../base/progress.js';
import { ModelConfig } from '../../families/config.js';
import { familyOf } from '../../families/generators/index.js';
import { Graph } from '../../graph/graph.js';
import { loraOptions, type LoraOptions } from '../../graph/lora.js';
import { inputsOf } from '../../graph/spec.js';
import { input } from '../../graph/tensor.js';
import { Repository } from '../../hub/repository.js';
import type { FileSource } from '../../hub/sources.js';
import { openWeights } from '../../hub/weights.js';
import { readExamples } from '../../model/data/dataset.js';
import { estimate, ESTIMATE_RULES } from '../../model/estimate.js';
import { TRAINING_RULES } from '../../model/fit-options.js';
import type { EstimateOptions, StreamOptions, TrainingOptions } from '../../model/fit-types.js';
import type { Prepared } from '../../model/fit.js';
import type { Job } from '../../model/job.js';
import { Objective, termsOf } from '../../model/losses.js';
import { Model, type CallOptions } from '../../model/model.js';
import { Session } from '../../model/session.js';
import { streamRules } from '../../model/streams/options.js';
import type { StreamTrainer } from '../../model/streams/stream-trainer.js';
import type { FitResult, MemoryInfo } from '../../protocol/reports.js';
import type { AdapterLoadOptions, AdapterSource } from '../adapter-reader.js';
import { Adapters, type ExportedFiles } from '../adapters.js';
import { blamingFile, loadBase, loadTask, PRETRAINED_RULES, saveTask } from '../base.js';
import type { Base, PretrainedOptions, TaskLoadOptions, TaskSaveOptions } from '../base.js';
import { streamTask } from '../streaming.js';
import { chooseTune, epochsFor, estimateAndUndo, fitOrUndo, type Undo } from '../tuning.js';
import { Completer, GENERATE_RULES, readPrompt, type GenerateOptions, type LanguageSettings } from './completion.js';
import { readCorpus, readPassage, windowsOf } from './corpus.js';
import type { Corpus, Message, Passage, Windows, Writing } from './corpus.js';
import { readTokenizerFiles, Tokenizer, TOKENIZER_RULES, type TokenizerOptions } from './tokenizer.js';

interface WindowOptions {
  /** The most tokens in a sample: by default 128 for text, and 512 for a conversation. */
  sequenceLength?: number;
}

export interface GeneratorFitOptions extends TrainingOptions, WindowOptions {
  /** `'lora'`, the default, trains a small adapter. `'all'` trains every weight, in four times the memory. */
  tune?: 'lora' | 'all';
  lora?: LoraOptions;
  /** A share of the samples to hold out, or text of its own. */
  validation?: number | Corpus;
}

export type GeneratorEvaluateOptions = WindowOptions &
  Pick<TrainingOptions, 'batchSize' | 'signal' | 'onProgress' | 'onWarning'>;

type Tune = 'lora' | 'all';

const TYPE = 'TextGenerator';
const TEXT_LENGTH = 128;
const CHAT_LENGTH = 512;
const BATCH_SIZE = 2;
const LEARNING_RATES = { lora: 5e-4, all: 5e-5 };

const validation: Rule<number | Passage[]> = (value, name) =>
  typeof value === 'number' ? fraction(value, name) : readCorpus(value, 'validation');

const { onWarning } = TRAINING_RULES;
const EVALUATE_RULES = { sequenceLength: count, batchSize: count, signal, onProgress, onWarning };
const FIT_RULES = {
  tune: oneOf('lora', 'all'),
  lora: loraOptions,
  sequenceLength: count,
  ...TRAINING_RULES,
  validation,
  loss: oneOf('crossEntropy'),
};

/** All windows have the form of this one, which is all that the graph of the loss depends on. */
const ANY_WINDOW: Windows = { x: [Int32Array.of(0)], y: [Int32Array.of(0)], truncated: [] };

function readLanguageSettings(given: unknown): LanguageSettings {
  const { contextLength, startId, endIds } = record(given, 'language');
  return {
    contextLength: count(contextLength, 'The context length'),
    startId: startId === undefined ? undefined : integerFrom(0)(startId, 'bos_token_id'),
    endIds: [...new Set(arrayOf(integerFrom(0))(endIds, 'eos_token_id'))],
  };
}

/** A language model that continues text, answers messages, and learns from yours. */
export class TextGenerator {
  /** Takes token ids, and gives the logits of the token after each. */
  readonly model: Model;
  readonly #session: Session;
  readonly #tokenizer: Tokenizer;
  readonly #settings: LanguageSettings;
  readonly #completer: Completer;
  readonly #adapters: Adapters;
  readonly #base?: Base;

  private constructor(session: Session, tokenizer: Tokenizer, settings: LanguageSettings, base?: Base) {
    this.model = new Model(session);
    this.#session = session;
    this.#tokenizer = tokenizer;
    this.#settings = settings;
    this.#completer = new Completer(session, tokenizer, settings);
    this.#adapters = new Adapters(session, {
      base,
      familyOf,
      taskType: 'CAUSAL_LM',
      files: tokenizer.files,
    });
    this.#base = base;
  }

  /** Loads a model by its hub id, the URL of its folder, or in Node a path. */
  static async fromPretrained(
    source: string | URL,
    options?: PretrainedOptions & TokenizerOptions,
  ): Promise<TextGenerator> {
    const settings = readOptions(options, { ...PRETRAINED_RULES, ...TOKENIZER_RULES }, 'fromPretrained');
    const repository = await Repository.open(source, settings);
    const config = await repository.json('config.json');
    const family = familyOf(config, repository.source);
    const title = `"${repository.source}"`;
    const graph = await blamingFile(title, () => {
      const ids = input({ name: 'input_ids', shape: [null] });
      return new Graph([ids], [{ name: 'logits', tensor: family.logits(ids, new ModelConfig(config)) }]);
    });
    const generation = await repository.optional('generation_config.json', (name) => repository.json(name));
    const files = await readTokenizerFiles(repository);
    const weights = await openWeights(repository, settings.onProgress);

    return Session.open(settings, async (session) => {
      const tokenizer = await Tokenizer.open(session, files, title, settings);
      const { bos, eos } = tokenizer.info.specialIds;
      const language = await blamingFile(title, () =>
        readLanguageSettings({
          contextLength: family.contextLength(new ModelConfig(config)),
          startId: config.bos_token_id ?? bos ?? eos,
          endIds: [eos ?? [], generation?.eos_token_id ?? config.eos_token_id ?? []].flat(),
        }),
      );
      const base = await loadBase(session, graph, repository, weights, settings.signal);
      return new TextGenerator(session, tokenizer, language, base);
    });
  }

  /** Opens what `save` gave. */
  static load(source: FileSource, options?: TaskLoadOptions & TokenizerOptions): Promise<TextGenerator> {
    return loadTask(
      TYPE,
      source,
      options,
      async (session, { language }, base, settings, files) => {
        const tokenizer = await Tokenizer.open(session, files, 'the saved model', settings);
        return new TextGenerator(session, tokenizer, readLanguageSettings(language), base);
      },
      TOKENIZER_RULES,
    );
  }

  /** Of a conversation it learns only the assistant's replies. */
  async fit(data: Corpus, options?: GeneratorFitOptions): Promise<FitResult> {
    const session = this.#session;
    const passages = readCorpus(data, 'data');
    const settings = readOptions(options, FIT_RULES, 'fit');
    const tune = chooseTune<Tune>(settings, 'lora');
    const { validation: heldOut } = settings;
    const corpora = { data: passages, ...(Array.isArray(heldOut) && { validation: heldOut }) };

    return fitOrUndo(session, settings, async (job, undos) => {
      const [windows, checks] = await this.#read(corpora, settings, job);
      const run = await this.#adapt(tune, settings, windows.x.length, job, undos, windows);
      const { upload } = this.#objective(windows);
      return {
        ...run,
        samples: await upload(windows, job),
        validation: Array.isArray(heldOut) ? await upload(checks, job) : heldOut,
      };
    });
  }

  /** Like `fit`, for documents or conversations that are still to come. Each is one sample. */
  fitStream(options?: StreamOptions<GeneratorFitOptions>): StreamTrainer<Writing> {
    const settings = readOptions(options, streamRules(FIT_RULES), 'fitStream');
    const tune = chooseTune<Tune>(settings, 'lora');
    const { sequenceLength, onWarning } = settings;
    this.#checkLength(sequenceLength);
    return streamTask(this.#session, settings, {
      encode: () => this.save(),
      prepare: async (job, undos, count) => ({
        ...(await this.#adapt(tune, settings, count, job, undos)),
        samples: job.newSamples(),
      }),
      copy: (sample) => {
        const passage = readPassage(sample, 'sample');
        return async (job) => {
          const [windows] = await this.#read({ sample: [passage] }, { sequenceLength, onWarning }, job);
          const [{ length }, ...more] = windows.x;
          if (more.length > 0)
            throw invalid(`The sample has over ${length} tokens. Split it, or raise sequenceLength.`);
          return { samples: await this.#objective(windows).upload(windows, job) };
        };
      },
    });
  }

  /** What `model.memory()` would give after `fit` with these options, on samples of `sequenceLength` tokens. */
  async estimateMemory(options?: EstimateOptions<GeneratorFitOptions>): Promise<MemoryInfo> {
    const settings = readOptions(options, { ...FIT_RULES, ...ESTIMATE_RULES }, 'estimateMemory');
    const tune = chooseTune<Tune>(settings, 'lora');
    const { sequenceLength: length = Math.min(TEXT_LENGTH, this.#settings.contextLength) } = settings;
    this.#checkLength(length);
    return estimateAndUndo(this.#session, settings, async (undos) => {
      const trainable = await this.#attach(tune, settings, undos);
      return { ...this.#describeRun(tune, settings, 1), trainable, length };
    });
  }

  /** The mean loss of a token, and its exponential. The windows do not depend on those of any `fit`. */
  async evaluate(data: Corpus, options?: GeneratorEvaluateOptions): Promise<{ loss: number; perplexity: number }> {
    const session = this.#session;
    const passages = readCorpus(data, 'data');
    const settings = readOptions(options, EVALUATE_RULES, 'evaluate');
    return session.read(settings.signal, async (job) => {
      const [windows] = await this.#read({ data: passages }, settings, job);
      const { objective, upload } = this.#objective(windows);
      const request = {
        graph: session.program(objective.graph),
        samples: (await upload(windows, job)).id,
        batchSize: settings.batchSize ?? BATCH_SIZE,
        perWeight: objective.perWeight,
      };
      const { loss } = await session.engine.call('evaluate', [request], { signal: job.signal });
      return { loss, perplexity: Math.exp(loss) };
    });
  }

  /** Continues a text or answers a conversation, and gives only what is new. */
  async generate(prompt: string | readonly Message[], options?: GenerateOptions): Promise<string> {
    const [given, settings] = [readPrompt(prompt), readOptions(options, GENERATE_RULES, 'generate')];
    return this.#session.read(settings.signal, (job) => this.#completer.complete(given, settings, job));
  }

  /** The adapter, as the two files that PEFT loads. */
  exportAdapter(options?: CallOptions): Promise<ExportedFiles> {
    return this.#adapters.export(options);
  }

  /** Swaps in an adapter. `null` removes the one that is there. */
  loadAdapter(source: AdapterSource | null, options?: AdapterLoadOptions): Promise<void> {
    return this.#adapters.load(source, options);
  }

  /** Folds the adapter into the weights under it, for good. */
  mergeAdapter(options?: CallOptions): Promise<void> {
    return this.#adapters.merge(options);
  }

  /** The files of a model folder, with any adapter merged, for Transformers or `fromPretrained`. */
  exportPretrained(options?: CallOptions): Promise<ExportedFiles> {
    return this.#adapters.exportPretrained(options);
  }

  /** One file with the weights, the adapter and the tokenizer. */
  save(options?: TaskSaveOptions): Promise<Uint8Array<ArrayBuffer>> {
    const settings = () => ({ type: TYPE, language: this.#settings });
    return saveTask(this.#session, this.#base, settings, options, this.#tokenizer.files);
  }

  dispose(): Promise<void> {
    return this.#session.dispose();
  }

  /** Thaws what is to be tuned, and gives all of a run on `count` windows but its samples. */
  async #adapt(
    tune: Tune,
    options: Options<typeof FIT_RULES>,
    count: number,
    job: Job,
    undos: Undo[],
    windows?: Windows,
  ): Promise<Omit<Prepared, 'samples'>> {
    const session = this.#session;
    await session.inTurn(job, async () => {
      const trainable = await this.#attach(tune, options, undos);
      // Thawing widens bfloat16 for good, so a run that cannot fit is refused before it.
      if (options.memoryLimit && windows) {
        const length = windows.x.reduce((longest, ids) => Math.max(longest, ids.length), 1);
        const outline = { ...this.#describeRun(tune, options, count), trainable, length, mustFit: true };
        await estimate(session, job, { ...options, samples: count }, outline);
      }
      await session.setRates(new Map(trainable.map((name) => [name, 1])));
    });
    return this.#describeRun(tune, options, count);
  }

  /** Adds any adapter, and gives the weights that are to be tuned. */
  async #attach(tune: Tune, options: Options<typeof FIT_RULES>, undos: Undo[]): Promise<string[]> {
    if (tune === 'all') return this.#session.learnable;
    await this.#adapters.attach(options.lora, undos);
    return this.#adapters.weights;
  }

  #describeRun(tune: Tune, options: Options<typeof FIT_RULES>, count: number): Omit<Prepared, 'samples'> {
    const { batchSize = BATCH_SIZE, maxSteps } = options;
    const { objective } = this.#objective(ANY_WINDOW);
    return {
      ...objective.forRun(this.#session),
      defaults: {
        batchSize,
        epochs: maxSteps === undefined ? epochsFor(count, batchSize, 1, 30) : undefined,
        optimizer: { learningRate: LEARNING_RATES[tune] },
        clipNorm: 1,
      },
    };
  }

  #checkLength(sequenceLength = 0): void {
    const { contextLength } = this.#settings;
    if (sequenceLength > contextLength) {
      throw invalid(`sequenceLength is ${sequenceLength}, but the model sees at most ${contextLength} tokens.`);
    }
  }

  /** `corpora` are keyed by what errors call them. One warning covers all that is truncated. */
  async #read(
    corpora: Record<string, Passage[]>,
    options: Options<typeof EVALUATE_RULES>,
    job: Job,
  ): Promise<Windows[]> {
    const { contextLength, endIds } = this.#settings;
    const { sequenceLength } = options;
    this.#checkLength(sequenceLength);
    const [textLength, chatLength] = [TEXT_LENGTH, CHAT_LENGTH].map(
      (usual) => sequenceLength ?? Math.min(usual, contextLength),
    );
    const windowing = { textLength, chatLength, endId: endIds[0], signal: job.signal, onProgress: options.onProgress };
    const all: Windows[] = [];
    for (const [name, passages] of Object.entries(corpora))
      all.push(await windowsOf(passages, name, this.#tokenizer, windowing));

    const truncated = all.flatMap((windows) => windows.truncated);
    if (truncated.length > 0) {
      const which =
        truncated.length > 1 ? `${truncated[0]} and ${truncated.length - 1} more were` : `${truncated[0]} was`;
      const message = `${which} truncated to ${chatLength} tokens. Raise sequenceLength, or split long conversations.`;
      this.#session.warn(invalid(message), options.onWarning);
    }
    return all;
  }

  #objective(first: Windows) {
    const { graph, info } = this.#session;
    const terms = termsOf(graph, info.outputShapes, 'crossEntropy');
    const examplesOf = ({ x, y }: Windows) => readExamples({ x, y }, inputsOf(graph.spec), [terms[0].output]);
    const objective = new Objective(graph, terms, examplesOf(first));
    return { objective, upload: (windows: Windows, job: Job) => job.upload(objective.columns(examplesOf(windows))) };
  }
}
