// One call of `generate`.

import { throwIfAborted } from '../../base/async.js';
import { describe, invalid, type WasmTrainError } from '../../base/errors.js';
import { arrayOf, callback, integerFrom, nonNegative, numberThatIs, positive, rule } from '../../base/options.js';
import { seedOption, signal, type Options, type Rule } from '../../base/options.js';
import { TRAINING_RULES } from '../../model/fit-options.js';
import type { Job } from '../../model/job.js';
import type { Session } from '../../model/session.js';
import { forTemplate, messages, tools, type Message } from './conversation.js';
import { TextStream } from './text-stream.js';
import type { Tokenizer } from './tokenizer.js';

export interface GenerateOptions {
  /** 100 by default. */
  maxNewTokens?: number;
  /** 0 always takes the likeliest token. 1 by default. */
  temperature?: number;
  /** Draws from this many of the likeliest tokens: 50 by default, and 0 for all. */
  topK?: number;
  /** Draws from the fewest likeliest tokens that hold this share of the probability. 1 by default. */
  topP?: number;
  /** Above 1 it discourages tokens that the text already has. */
  repetitionPenalty?: number;
  /** Texts or token ids that end the answer, as the model's own end token does. They are left out of it. */
  stop?: string | readonly (string | number)[];
  /** With messages: the JSON schemas of the functions that the assistant may call. */
  tools?: readonly object[];
  seed?: number;
  signal?: AbortSignal;
  /** Sees the new text piece by piece, in whole characters. */
  onToken?: (text: string) => unknown;
  onWarning?: (warning: WasmTrainError) => unknown;
}

/** What a generator knows of its model besides the graph. */
export interface LanguageSettings {
  contextLength: number;
  /** What an empty prompt stands for. */
  startId?: number;
  /** The first also ends a document in training. */
  endIds: number[];
}

const oneStop = rule<string | number>(
  'a text that is not empty, or a token id',
  (value) => (typeof value === 'string' && value !== '') || Number.isInteger(value),
);
const stop: Rule<(string | number)[]> = (value, name) =>
  Array.isArray(value) ? arrayOf(oneStop)(value, name) : [oneStop(value, name)];

export const GENERATE_RULES = {
  maxNewTokens: integerFrom(0),
  temperature: nonNegative,
  topK: integerFrom(0),
  topP: numberThatIs('above 0 and at most 1', (value) => value > 0 && value <= 1),
  repetitionPenalty: positive,
  stop,
  tools,
  seed: seedOption,
  signal,
  onToken: callback<(text: string) => unknown>(),
  onWarning: TRAINING_RULES.onWarning,
};

const DEFAULT_NEW_TOKENS = 100;

export function readPrompt(given: unknown): string | Message[] {
  if (typeof given === 'string') return given;
  if (Array.isArray(given)) return messages(given, 'messages');
  throw invalid(`The prompt must be a string or an array of { role, content }, but it is ${describe(given)}.`);
}

export class Completer {
  #turn = 0;

  constructor(
    readonly session: Session,
    readonly tokenizer: Tokenizer,
    readonly settings: LanguageSettings,
  ) {}

  /** The caller has the turn. */
  async complete(given: string | Message[], options: Options<typeof GENERATE_RULES>, job: Job): Promise<string> {
    const { session, settings } = this;
    const { temperature = 1, topK = 50, topP = 1, repetitionPenalty = 1, stop: stops = [], seed, onToken } = options;
    const { prompt, maxNewTokens } = this.#fitContext(await this.#encode(given, options.tools, job), options);

    const fail = (error: unknown): void => job.abort(error);
    const texts = stops.filter((each) => typeof each === 'string');
    const stream = new TextStream(this.tokenizer, prompt, texts, (piece) => {
      if (!job.signal.aborted) Promise.resolve(onToken?.(piece)).catch(fail);
    });
    const token = async (id: number): Promise<boolean> =>
      !settings.endIds.includes(id) && !stops.includes(id) && stream.add(id).catch((error) => (fail(error), false));

    const sampling = { temperature, topK, topP, repetitionPenalty, seed, turn: this.#turn++ };
    const request = { graph: session.network.program(), prompt, maxNewTokens, ...sampling };
    await session.engine.call('generate', [request], { signal: job.signal, listeners: { token } });
    throwIfAborted(job.signal);
    return stream.finish();
  }

  async #encode(given: string | Message[], tools: object[] | undefined, { signal }: Job): Promise<Int32Array> {
    const { tokenizer, settings } = this;
    const isText = typeof given === 'string';
    if (isText && tools) throw invalid('The option "tools" goes with messages, and the prompt is a string.');
    const chat = !isText && (await forTemplate({ messages: given, tools }, '', tokenizer, signal));
    const texts = chat ? await tokenizer.render([{ ...chat, addGenerationPrompt: true }], signal) : [given as string];
    const [{ ids }] = await tokenizer.encode(texts, { specialTokens: isText }, signal);
    if (ids.length > 0) return ids;
    if (settings.startId === undefined) throw invalid('The model has no start token, so the prompt cannot be empty.');
    return Int32Array.of(settings.startId);
  }

  /** Where the two do not fit together, the prompt keeps at least half of the context, and the answer has the rest. */
  #fitContext(ids: Int32Array, options: Options<typeof GENERATE_RULES>): { prompt: Int32Array; maxNewTokens: number } {
    const { contextLength } = this.settings;
    const { maxNewTokens = DEFAULT_NEW_TOKENS, onWarning } = options;
    const prompt = ids.slice(-Math.max(contextLength - maxNewTokens, Math.ceil(contextLength / 2)));
    if (prompt.length < ids.length) {
      const message = `The prompt has ${ids.length} tokens and the model sees ${contextLength}, so it was truncated to its last ${prompt.length}.`;
      this.session.warnings.warn(invalid(message), onWarning);
    }
    return { prompt, maxNewTokens: Math.min(maxNewTokens, contextLength - prompt.length) };
  }
}
