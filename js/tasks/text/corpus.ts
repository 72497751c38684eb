// Turns texts and conversations into the windows of tokens that a language model learns from.

import { describe, invalid, WasmTrainError } from '../../base/errors.js';
import { arrayOf, isRecord, record, text, type Rule } from '../../base/options.js';
import type { Progress } from '../../base/progress.js';
import type { Tokenizer } from './tokenizer.js';

export interface Message {
  /** `'system'`, `'user'` or `'assistant'`. */
  role: string;
  content: string;
}

/** A document or a conversation. */
export type Writing = string | { messages: readonly Message[] };

/** One running text, or a list of documents and conversations. */
export type Corpus = string | readonly Writing[];

export interface Passage {
  title: string;
  content: string | Message[];
  /** Whether the model should learn to stop after it. */
  isWhole: boolean;
}

/** Each token's target is the next one, or negative if that does not count. */
export interface Windows {
  x: Int32Array[];
  y: Int32Array[];
  /** The titles of the conversations that lost their end. */
  truncated: string[];
}

export interface Windowing {
  textLength: number;
  chatLength: number;
  /** The token that ends a document. */
  endId?: number;
  signal: AbortSignal;
  onProgress?: (progress: Progress) => unknown;
}

const NO_TARGET = -1;
const PASSAGES_AT_ONCE = 64;

const message: Rule<Message> = (value, name) => {
  const fields = record(value, `${name}, as { role, content },`);
  return { ...fields, role: text(fields.role, `${name}.role`), content: text(fields.content, `${name}.content`) };
};

export const messages: Rule<Message[]> = (value, name) => {
  const all = arrayOf(message)(value, name);
  if (all.length === 0) throw invalid(`${name} must have at least one message.`);
  return all;
};

export function readCorpus(given: unknown, name: string): Passage[] {
  if (typeof given === 'string') return [{ title: name, content: given, isWhole: false }];
  if (!Array.isArray(given)) {
    throw invalid(`${name} must be a string, or an array of strings or of { messages }, but it is ${describe(given)}.`);
  }
  return Array.from(given as unknown[], (each, index) => readPassage(each, `${name}[${index}]`));
}

export function readPassage(each: unknown, title: string): Passage {
  if (typeof each === 'string') return { title, content: each, isWhole: true };
  if (!isRecord(each) || each.messages === undefined) {
    throw invalid(`${title} must be a string or { messages }, but it is ${describe(each)}.`);
  }
  const content = messages(each.messages, `${title}.messages`);
  if (!content.some(({ role }) => role === 'assistant')) {
    throw invalid(`${title}.messages has no message with the role "assistant", and only those are learned.`);
  }
  return { title, content, isWhole: true };
}

function addText(windows: Windows, tokens: Int32Array, isWhole: boolean, { textLength, endId }: Windowing): void {
  let ids = tokens;
  if (isWhole && endId !== undefined && tokens[tokens.length - 1] !== endId) {
    ids = new Int32Array(tokens.length + 1).fill(endId);
    ids.set(tokens);
  }
  for (let first = 0; first < ids.length - 1; first += textLength) {
    const window = ids.subarray(first, first + textLength + 1);
    windows.x.push(window.subarray(0, -1));
    windows.y.push(window.subarray(1));
  }
}

function sharedLength(a: Int32Array, b: Int32Array): number {
  const differs = a.findIndex((id, place) => id !== b[place]);
  return differs < 0 ? a.length : differs;
}

/** A reply is whatever the template writes between the opening of the assistant's turn and the end of that turn. */
async function addChat(windows: Windows, chat: Message[], title: string, tokenizer: Tokenizer, windowing: Windowing) {
  const { chatLength, signal } = windowing;
  const replies = chat.flatMap(({ role }, place) => (role === 'assistant' ? [place] : []));
  const bounds = replies.flatMap((place) => [
    { messages: chat.slice(0, place), addGenerationPrompt: true },
    { messages: chat.slice(0, place + 1), addGenerationPrompt: false },
  ]);
  const rendered = await tokenizer.render(bounds, signal);
  // What follows a turn's closing token only sets the next one apart.
  const parts = rendered.map((part, index) => (index % 2 === 0 ? part : part.trimEnd()));
  const whole = parts[parts.length - 1];
  if (!parts.every((part) => whole.startsWith(part))) {
    const why = `The model's chat template writes the start of ${title} differently as it grows, so its replies cannot be told apart.`;
    throw new WasmTrainError('UNSUPPORTED', `${why} Begin with a system or user message, or pass plain strings.`);
  }

  const encoded = await tokenizer.encode(parts, { specialTokens: false, maxLength: chatLength + 1 }, signal);
  const { ids, wasTruncated } = encoded[encoded.length - 1];
  const targets = new Int32Array(ids.length).fill(NO_TARGET);
  for (let index = 0; index < encoded.length; index += 2) {
    const start = sharedLength(encoded[index].ids, ids);
    const end = sharedLength(encoded[index + 1].ids, ids);
    targets.set(ids.subarray(start, end), start);
  }
  if (wasTruncated) windows.truncated.push(title);
  if (targets.subarray(1).every((id) => id === NO_TARGET)) return;
  windows.x.push(ids.subarray(0, -1));
  windows.y.push(targets.subarray(1));
}

/** A text fills as many windows as it needs, and a conversation one. `name` is what errors call it all. */
export async function windowsOf(
  passages: Passage[],
  name: string,
  tokenizer: Tokenizer,
  windowing: Windowing,
): Promise<Windows> {
  const windows: Windows = { x: [], y: [], truncated: [] };
  const report = (done: number) => windowing.onProgress?.({ phase: 'tokenize', done, total: passages.length });
  report(0);
  for (let first = 0; first < passages.length; first += PASSAGES_AT_ONCE) {
    const some = passages.slice(first, first + PASSAGES_AT_ONCE);
    const texts = some.map(({ content }) => (typeof content === 'string' ? content : ''));
    const encoded = await tokenizer.encode(texts, { specialTokens: true }, windowing.signal);
    for (const [index, { content, title, isWhole }] of some.entries()) {
      if (typeof content !== 'string') await addChat(windows, content, title, tokenizer, windowing);
      else if (content !== '') addText(windows, encoded[index].ids, isWhole, windowing);
    }
    report(first + some.length);
  }
  if (windows.x.length > 0) return windows;
  throw invalid(
    windows.truncated.length > 0
      ? `No reply in ${name} begins within ${windowing.chatLength} tokens. Raise sequenceLength.`
      : `${name} has no token to predict. It needs a text of two tokens or more.`,
  );
}
