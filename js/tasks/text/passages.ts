// The texts, conversations and files that a language model is given.

import { describe, invalid, WasmTrainError } from '../../base/errors.js';
import { isRecord } from '../../base/options.js';
import { Slices } from '../../formats/csv/slices.js';
import { isJsonl, parsedJson, parseJsonArray, parseJsonl } from '../../formats/jsonl.js';
import { isSet, messages, type Conversation, type Message } from './conversation.js';
import { Fields, isExchange, readExchange, turns, withSystem, type Exchange } from './records.js';

type Said = string | readonly Message[];

/** Two answers to one prompt. Answers that are whole conversations need no prompt. */
export type Preference = { prompt: Said; chosen: Said; rejected: Said } | { chosen: Said; rejected: Said };

/** A document, a conversation, or a prompt with its answer. */
export type Writing =
  | string
  | { text: string }
  | Conversation
  | { conversations: readonly { from: string; value: string }[] }
  | { prompt: Said; completion: Said }
  | { instruction: string; input?: string; output: string }
  | Preference;

/** One running text, the text of a JSON Lines file, or a list of documents and conversations. */
export type Corpus = string | readonly (Writing | Record<string, unknown>)[];

export interface Passage {
  title: string;
  content: string | Conversation | Exchange;
  /** Whether the model should learn to stop after it. */
  isWhole: boolean;
  /** A field of its record that changes what should be learned, and that is not supported. */
  unsupported?: string;
}

const FORMS =
  '{ messages } or { text }, { conversations }, { prompt, completion }, { instruction, input, output } or { prompt, chosen, rejected }';

/** What other trainers make part of the prompt, the target or the loss. Data sets have any number of harmless fields. */
const MEANINGFUL =
  /^(system(_prompt)?|functions|documents|(image|audio|video)s?|chat_template\w*|enable_thinking|completion|chosen|rejected|rejected_(response|messages)|\w*_mask|(loss|sample)_\w*weights?)$/;

function changesMeaning([key, value]: [string, unknown]): boolean {
  if (key === 'weight') return (value ?? 1) !== 1;
  // It marks a bad answer, for preference tuning.
  if (key === 'label') return value === false;
  return MEANINGFUL.test(key) && isSet(value);
}

function readChat(fields: Fields, chat: Message[], key: string): Conversation {
  if (!chat.some(({ role }) => role === 'assistant')) {
    throw invalid(`${fields.title}.${key} has no message with the role "assistant", and only those are learned.`);
  }
  return { messages: chat, tools: fields.take(['tools'], (tools) => tools as Conversation['tools']) };
}

/** Data sets keep a rendered `text`, or the chosen `messages`, beside what those were made from. */
function readContent(fields: Fields): Passage['content'] | undefined {
  const isOfPair = fields.has('chosen') && fields.has('rejected');
  if (fields.has('messages') && !isOfPair)
    return readChat(fields, fields.take(['messages'], messages) ?? [], 'messages');
  if (isExchange(fields)) return readExchange(fields);
  const chat = fields.take(['conversations'], turns);
  if (chat) return readChat(fields, withSystem(fields, chat), 'conversations');
  return fields.take(['text'], (text) => (typeof text === 'string' ? text : undefined));
}

export function readPassage(each: unknown, title: string): Passage {
  if (typeof each === 'string') return { title, content: each, isWhole: true };
  const fields = new Fields(isRecord(each) ? each : {}, title);
  const content = readContent(fields);
  if (content === undefined) {
    const found = isRecord(each) ? `has the fields ${describe(Object.keys(each).join(', '))}` : `is ${describe(each)}`;
    throw invalid(`${title} must be a string or ${FORMS}, but it ${found}.`);
  }
  return { title, content, isWhole: true, unsupported: fields.unused.find(changesMeaning)?.[0] };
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
  const records = parseJsonArray(text, title) ?? [parsedJson(text)].filter(isRecord);
  return records.length > 0 ? readCorpus(records, title) : undefined;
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
