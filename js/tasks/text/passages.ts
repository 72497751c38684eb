// The texts, conversations and files that a language model is given.

import { describe, invalid, WasmTrainError } from '../../base/errors.js';
import { isRecord } from '../../base/options.js';
import { Slices } from '../../formats/csv/slices.js';
import { isJsonl, parsedJson, parseJsonl } from '../../formats/jsonl.js';
import { isSet, messages, type Conversation } from './conversation.js';

/** A document or a conversation. */
export type Writing = string | { text: string } | Conversation;

/** One running text, the text of a JSON Lines file, or a list of documents and conversations. */
export type Corpus = string | readonly (Writing | Record<string, unknown>)[];

export interface Passage {
  title: string;
  content: string | Conversation;
  /** Whether the model should learn to stop after it. */
  isWhole: boolean;
  /** A field of its record that changes what should be learned, and that is not supported. */
  unsupported?: string;
}

/** What other trainers make part of the prompt, the target or the loss. Data sets have any number of harmless fields. */
const MEANINGFUL =
  /^(system(_prompt)?|functions|documents|(image|audio|video)s?|chat_template\w*|enable_thinking|completion|chosen|rejected\w*|\w*_mask|(loss|sample)_\w*weights?)$/;

function changesMeaning([key, value]: [string, unknown]): boolean {
  if (key === 'weight') return (value ?? 1) !== 1;
  // It marks a bad answer, for preference tuning.
  if (key === 'label') return value === false;
  return MEANINGFUL.test(key) && isSet(value);
}

export function readPassage(each: unknown, title: string): Passage {
  if (typeof each === 'string') return { title, content: each, isWhole: true };
  const fields = isRecord(each) ? each : {};
  const passage = { title, isWhole: true, unsupported: Object.entries(fields).find(changesMeaning)?.[0] };
  if (fields.messages === undefined) {
    if (typeof fields.text === 'string') return { ...passage, content: fields.text };
    const found = isRecord(each) ? `has the fields ${describe(Object.keys(each).join(', '))}` : `is ${describe(each)}`;
    throw invalid(`${title} must be a string or { messages } or { text }, but it ${found}.`);
  }
  const chat = messages(fields.messages, `${title}.messages`);
  if (!chat.some(({ role }) => role === 'assistant')) {
    throw invalid(`${title}.messages has no message with the role "assistant", and only those are learned.`);
  }
  return { ...passage, content: { messages: chat, tools: fields.tools as Conversation['tools'] } };
}

export function readCorpus(given: unknown, name: string): Passage[] {
  if (typeof given === 'string') return [{ title: name, content: given, isWhole: false }];
  if (!Array.isArray(given)) {
    throw invalid(`${name} must be a string, or an array of strings or of { messages }, but it is ${describe(given)}.`);
  }
  return Array.from(given as unknown[], (each, index) => readPassage(each, `${name}[${index}]`));
}

/** The records of a running text that is really a file of JSON Lines, or of JSON. */
async function recordsIn(text: string, title: string, signal: AbortSignal): Promise<Passage[] | undefined> {
  if (isJsonl(text)) {
    const records = await parseJsonl(text, title, new Slices(signal));
    return records.map(({ line, record }) => readPassage(record, `${title}[line ${line}]`));
  }
  const records = [parsedJson(text)].flat();
  return records.length > 0 && records.every(isRecord) ? readCorpus(records, title) : undefined;
}

/** The passages as they are meant: a file as its records, and no record with a field that would be passed over. */
export async function interpret(given: Passage[], signal: AbortSignal): Promise<Passage[]> {
  const first = given.at(0);
  const isRunning = first?.isWhole === false && typeof first.content === 'string';
  const passages = (isRunning && (await recordsIn(first.content as string, first.title, signal))) || given;
  const odd = passages.find(({ unsupported }) => unsupported);
  if (!odd) return passages;
  const message = `${odd.title}.${odd.unsupported} would change what is learned, and is not supported. Put it in the messages, or remove it.`;
  throw new WasmTrainError('UNSUPPORTED', message);
}
