import { blamingFile } from '../../base/errors.js';
import { arrayOf, count, integerFrom, readOptions, record } from '../../base/options.js';
import { ModelConfig } from '../../families/config.js';
import { familyOf } from '../../families/generators/index.js';
import { Graph } from '../../graph/graph.js';
import type { LoraOptions } from '../../graph/lora.js';
import { input } from '../../graph/tensor.js';
import type { FileSource } from '../../hub/sources.js';
import { epochsFor, type Training } from '../../model/fit-options.js';
import type { TrainingOptions } from '../../model/fit-types.js';
import type { TokenizerInfo } from '../../protocol/tokenizer.js';
import { AdaptableTask } from '../adaptable-task.js';
import type { Description, RunFacts } from '../description.js';
import { nextTokens } from '../objectives.js';
import { loadTask, pretrainedTask } from '../open.js';
import type { Backbone, Opened, Pretrained, PretrainedOptions, TaskLoadOptions } from '../open.js';
import type { TaskState } from '../state.js';
import { Completer, GENERATE_RULES, readPrompt, type GenerateOptions, type LanguageSettings } from './completion.js';
import type { Message } from './conversation.js';
import { corpusReader, windowLengths, WINDOWS_PER_BATCH } from './corpus-reader.js';
import { isOfChat } from './corpus.js';
import type { Corpus, Writing } from './passages.js';
import {
  readTokenizerFiles,
  Tokenizer,
  tokenizerSettings,
  TOKENIZER_RULES,
  type TokenizerOptions,
} from './tokenizer.js';

interface WindowOptions {
  /** The most tokens in a sample: by default 128 for text, and 512 for a conversation, which only a given length cuts. */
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

interface GeneratorTypes {
  data: Corpus;
  sample: Writing;
  fitOptions: GeneratorFitOptions;
  dataOptions: unknown;
  evaluateOptions: GeneratorEvaluateOptions;
  /** The mean loss of a token, and its exponential. The windows do not depend on those of any `fit`. */
  scores: { loss: number; perplexity: number };
}

type Generator = Description & { completer: Completer };

const TEXT_STEPS = 30;
const CHAT_STEPS = 300;
const MOST_CHAT_EPOCHS = 50;

/** The tokenizer's own end token goes first, and its start token serves where the model names none. */
function readLanguageSettings(given: unknown, { bos, eos }: TokenizerInfo['specialIds']): LanguageSettings {
  const { contextLength, startId = bos ?? eos, endIds } = record(given, 'language');
  return {
    contextLength: count(contextLength, 'The context length'),
    startId: startId === undefined ? undefined : integerFrom(0)(startId, 'bos_token_id'),
    endIds: [...new Set(arrayOf(integerFrom(0))([eos ?? [], endIds].flat(), 'eos_token_id'))],
  };
}

/** Text teaches a manner, which many passes would turn into reciting. A reply is to be learned as it stands. */
function defaults(count: number, { tune, options, examples }: RunFacts): Training {
  const { batchSize = WINDOWS_PER_BATCH, resumesVersion1 } = options;
  const hasChats = !resumesVersion1 && (examples?.targets as Int32Array[] | undefined)?.some(isOfChat);
  const chatEpochs = hasChats ? Math.min(MOST_CHAT_EPOCHS, epochsFor(count, batchSize, 1, CHAT_STEPS)) : 1;
  return {
    batchSize,
    epochs: epochsFor(count, batchSize, chatEpochs, TEXT_STEPS),
    optimizer: { learningRate: tune === 'lora' ? 5e-4 : 5e-5 },
    clipNorm: 1,
  };
}

async function describeGenerator(opened: Opened<typeof TOKENIZER_RULES>): Promise<Generator> {
  const { session, saved, title } = opened;
  const tokenizer = await Tokenizer.open(opened);
  const language = await blamingFile(title, () => readLanguageSettings(saved.language, tokenizer.info.specialIds));
  return {
    settings: { language, tokenizer: tokenizer.settings },
    tunes: ['lora', 'all'],
    reader: corpusReader(session, tokenizer, language),
    objective: () => nextTokens,
    defaults,
    asVersion1: () => [tokenizer.ignoreClass()],
    sampleSize: (options) => ({ length: windowLengths(language, options).textLength }),
    adapters: { familyOf, taskType: 'CAUSAL_LM' },
    completer: new Completer(session, tokenizer, language),
  };
}

const GENERATOR = { type: 'TextGenerator', rules: TOKENIZER_RULES, describe: describeGenerator };

async function decoderBackbone({ repository, config, blaming }: Pretrained): Promise<Backbone> {
  const family = familyOf(config, repository.source);
  const graph = await blaming(() => {
    const ids = input({ name: 'input_ids', shape: [null] });
    return new Graph([ids], [{ name: 'logits', tensor: family.logits(ids, new ModelConfig(config)) }]);
  });
  const generation = await repository.optional('generation_config.json', (name) => repository.json(name));
  const language = {
    contextLength: await blaming(() => family.contextLength(new ModelConfig(config))),
    startId: config.bos_token_id ?? undefined,
    endIds: generation?.eos_token_id ?? config.eos_token_id ?? [],
  };
  const files = await readTokenizerFiles(repository);
  return { graph, settings: { language, tokenizer: await blaming(() => tokenizerSettings(files, config)) }, files };
}

/** A language model that continues text, answers messages, and learns from yours: of a conversation, the replies. */
export class TextGenerator extends AdaptableTask<GeneratorTypes> {
  /** @internal */
  declare protected readonly state: TaskState<Generator>;

  /** Loads a model by its hub id, the URL of its folder, or in Node a path. */
  static async fromPretrained(
    source: string | URL,
    options?: PretrainedOptions & TokenizerOptions,
  ): Promise<TextGenerator> {
    return new TextGenerator(await pretrainedTask(GENERATOR, source, options, {}, decoderBackbone));
  }

  /** Opens what `save` gave. */
  static async load(source: FileSource, options?: TaskLoadOptions & TokenizerOptions): Promise<TextGenerator> {
    return new TextGenerator(await loadTask(GENERATOR, source, options));
  }

  /** Continues a text or answers a conversation, and gives only what is new. */
  async generate(prompt: string | readonly Message[], options?: GenerateOptions): Promise<string> {
    const { session, description } = this.state;
    const given = readPrompt(prompt);
    const settings = readOptions(options, GENERATE_RULES, 'generate');
    return session.calls.read(settings.signal, (job) => description.completer.complete(given, settings, job));
  }
}
