// The forms in which data sets hold a prompt with its answers: TRL's, Alpaca's and ShareGPT's.

import { describe, invalid, WasmTrainError } from '../../base/errors.js';
import { arrayOf, isRecord, record, text } from '../../base/options.js';
import { isSet, messages, type Conversation, type Message } from './conversation.js';

/** A prompt with its answer, or with the chosen and the rejected one. */
export interface Exchange {
  prompt: Message[];
  /** What a model without a chat template is given instead, if the prompt is one text. */
  plainPrompt?: string;
  answers: Message[][];
  tools?: Conversation['tools'];
}

const SPEAKERS = new Map([
  ...['human', 'user'].map((from) => [from, 'user'] as const),
  ...['gpt', 'assistant', 'chatgpt', 'model', 'bot'].map((from) => [from, 'assistant'] as const),
  ['system', 'system'],
]);

/** A record's fields, whatever the case of their names. It notes which of them have been used. */
export class Fields {
  readonly #unused: Map<string, [key: string, value: unknown]>;

  constructor(
    fields: Record<string, unknown>,
    readonly title: string,
  ) {
    const present = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
    this.#unused = new Map(present.map((entry) => [entry[0].trim().toLowerCase(), entry]));
  }

  get unused(): [string, unknown][] {
    return [...this.#unused].map(([name, [, value]]) => [name, value]);
  }

  has(...names: string[]): boolean {
    return names.some((name) => this.#unused.has(name));
  }

  /** Reads the first of `names` that is there. */
  take<T>(names: string[], read: (value: unknown, title: string) => T): T | undefined {
    const name = names.find((each) => this.#unused.has(each));
    if (name === undefined) return undefined;
    const [key, value] = this.#unused.get(name) as [string, unknown];
    this.#unused.delete(name);
    return read(value, `${this.title}.${key}`);
  }
}

/** A spreadsheet makes a number of an answer such as 42. */
const wording = (value: unknown, title: string): string =>
  Number.isFinite(value) ? String(value) : text(value, title);

function turn(given: unknown, title: string): unknown {
  const { from, value, ...rest } = record(given, title);
  if (from === undefined) return given;
  const role = SPEAKERS.get(text(from, `${title}.from`).toLowerCase());
  if (role) return { ...rest, role, content: wording(value, `${title}.value`) };
  const message = `${title}.from is ${describe(from)}, and must be "system", "human" or "gpt". Give calls of tools as { messages }.`;
  throw new WasmTrainError('UNSUPPORTED', message);
}

/** Messages, or ShareGPT's turns. */
export const turns = (given: unknown, title: string): Message[] => messages(arrayOf(turn)(given, title), title);

const saidBy =
  (role: string) =>
  (given: unknown, title: string): Message[] =>
    typeof given === 'object' ? turns([given].flat(), title) : [{ role, content: wording(given, title) }];

/** Puts a record's `system` before messages that have none of their own. */
export function withSystem(fields: Fields, chat: Message[]): Message[] {
  const content = chat[0]?.role === 'system' ? undefined : fields.take(['system', 'system_prompt'], wording);
  return content ? [{ role: 'system', content }, ...chat] : chat;
}

/** LLaMA-Factory's earlier turns, as pairs of texts. */
function history(given: unknown, title: string): Message[] {
  return arrayOf(arrayOf(wording))(given, title).flatMap((pair, index) => {
    if (pair.length !== 2) throw invalid(`${title}[${index}] must be a question and its answer.`);
    return pair.map((content, place) => ({ role: place === 0 ? 'user' : 'assistant', content }));
  });
}

const readInput = (fields: Fields): string => fields.take(['input', 'context'], wording) ?? '';
const joined = (...parts: string[]): string => parts.filter(isSet).join('\n\n');

function readInstruction(fields: Fields): Pick<Exchange, 'prompt' | 'plainPrompt'> {
  const instruction = fields.take(['instruction'], wording) ?? '';
  const input = readInput(fields);
  return {
    prompt: [{ role: 'user', content: joined(instruction, input) }],
    plainPrompt: `### Instruction:\n${instruction}\n\n${input && `### Input:\n${input}\n\n`}### Response:\n`,
  };
}

function readPrompt(fields: Fields): Pick<Exchange, 'prompt' | 'plainPrompt'> {
  if (fields.has('instruction')) return readInstruction(fields);
  const said = fields.take(['prompt', 'question', 'conversations', 'input'], (given, title) =>
    typeof given === 'object' ? saidBy('user')(given, title) : wording(given, title),
  );
  if (typeof said !== 'string') return { prompt: said ?? [] };
  const content = joined(said, readInput(fields));
  return { prompt: [{ role: 'user', content }], plainPrompt: content };
}

/** Answers that are whole conversations have their prompt in common, and it goes before any that stands apart. */
function splitPrompt([chosen, rejected]: Message[][]): Pick<Exchange, 'prompt' | 'answers'> | undefined {
  const differs = chosen.findIndex((each, place) => JSON.stringify(each) !== JSON.stringify(rejected[place]));
  const shared = Math.min(differs < 0 ? Infinity : differs, chosen.length - 1, rejected.length - 1);
  if (shared === 0 || chosen[0].role === 'assistant') return undefined;
  return { prompt: chosen.slice(0, shared), answers: [chosen.slice(shared), rejected.slice(shared)] };
}

const ANSWERS = ['completion', 'output', 'response', 'answer'];

export function isExchange(fields: Fields): boolean {
  const hasPrompt = fields.has('prompt', 'question', 'instruction', 'input');
  return (fields.has('chosen') && fields.has('rejected')) || (hasPrompt && fields.has(...ANSWERS));
}

export function readExchange(fields: Fields): Exchange {
  const hasBoth = fields.has('chosen') && fields.has('rejected');
  const names = hasBoth ? [['chosen'], ['rejected']] : [ANSWERS];
  const answers = names.map((each) => fields.take(each, saidBy('assistant')) as Message[]);
  const apart = readPrompt(fields);
  const found: Exchange = (hasBoth && splitPrompt(answers)) || { ...apart, answers };
  if (found.prompt.length === 0) throw invalid(`${fields.title} has no prompt for its chosen and rejected answers.`);
  if (!found.answers.every((answer) => answer.some(({ role }) => role === 'assistant'))) {
    throw invalid(`${fields.title} has an answer with no message of the role "assistant", and only those are learned.`);
  }
  const prompt = withSystem(fields, [...(fields.take(['history'], history) ?? []), ...found.prompt]);
  return {
    prompt,
    plainPrompt: prompt.length === 1 ? found.plainPrompt : undefined,
    answers: found.answers,
    tools: fields.take(['tools'], (tools) => tools as Exchange['tools']),
  };
}

export const isPair = (content: unknown): content is Exchange =>
  isRecord(content) && Array.isArray(content.answers) && content.answers.length === 2;
