// Messages as callers give them, and as a model's chat template takes them.

import { invalid, WasmTrainError } from '../../base/errors.js';
import { arrayOf, isRecord, oneOf, record, text, type Rule } from '../../base/options.js';
import { parsedJson } from '../../formats/jsonl.js';
import type { Tokenizer } from './tokenizer.js';

export interface ToolCall {
  id?: string;
  type?: string;
  /** `arguments` is an object, or its JSON. */
  function: { name: string; arguments: object | string };
}

export interface Message {
  /** `'system'`, `'user'`, `'assistant'` or `'tool'`. */
  role: string;
  /** A message with `tool_calls` needs none. */
  content?: string | null;
  /** 0 for a reply that is only context, and is not learned. 1 by default. */
  weight?: number;
  tool_calls?: readonly ToolCall[];
  tool_call_id?: string;
  name?: string;
}

export interface Conversation {
  messages: readonly Message[];
  /** The JSON schemas of the functions that the assistant may call. */
  tools?: readonly object[];
}

/** The fields of a message that are ours to heed, or are only bookkeeping. Any other is for the template to write. */
const ACCOUNTED_FOR = /^(role|content|weight|(\w+_)?id|index|timestamp|created(_at|At)?|metadata)$/;

/** Exports fill the fields that a record does not use with null, or leave them empty. */
export function isSet(value: unknown): boolean {
  return typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value !== undefined && value !== '';
}

const message: Rule<Message> = (value, name) => {
  const fields = record(value, `${name}, as { role, content },`);
  const content = isSet(fields.tool_calls) ? (fields.content ?? '') : fields.content;
  return { ...fields, role: text(fields.role, `${name}.role`), content: text(content, `${name}.content`) };
};

export const messages: Rule<Message[]> = (value, name) => {
  const all = arrayOf(message)(value, name);
  if (all.length === 0) throw invalid(`${name} must have at least one message.`);
  return all;
};

/** Data sets often hold them as JSON. */
export const tools: Rule<object[]> = (value, name) =>
  arrayOf(record)(typeof value === 'string' ? (parsedJson(value) ?? value) : value, name);

function pick(fields: Message, isKept: (key: string, value: unknown) => boolean): Message {
  return Object.fromEntries(Object.entries(fields).filter(([key, value]) => isKept(key, value))) as unknown as Message;
}

function withParsedArguments(call: unknown): unknown {
  if (!isRecord(call)) return call;
  if (isRecord(call.function)) return { ...call, function: withParsedArguments(call.function) };
  const parsed = typeof call.arguments === 'string' ? parsedJson(call.arguments) : undefined;
  return parsed === undefined ? call : { ...call, arguments: parsed };
}

function tidy(given: Message, name: string, { info }: Tokenizer): Message {
  // Templates ask whether a field is there, and not whether it is empty.
  const tidied = pick(given, (key, value) => key === 'content' || isSet(value));
  oneOf(0, 1)(tidied.weight ?? 1, `${name}.weight`);
  if (!tidied.tool_calls || !info.writesJson) return tidied;
  const calls = arrayOf(record)(tidied.tool_calls, `${name}.tool_calls`);
  return { ...tidied, tool_calls: calls.map(withParsedArguments) as ToolCall[] };
}

/** Each field that only the template can give a meaning, by where it first comes, with the conversation that lacks it. */
function variantsOf(chat: Conversation, prefix: string): Map<string, Conversation> {
  const firsts = new Map<string, number>();
  chat.messages.forEach((each, place) => {
    for (const key of Object.keys(each)) {
      const repeatsCall = key === 'name' && each.role === 'tool';
      if (!ACCOUNTED_FOR.test(key) && !repeatsCall && !firsts.has(key)) firsts.set(key, place);
    }
  });
  const variants = new Map<string, Conversation>();
  for (const [field, place] of firsts) {
    const without = chat.messages.map((each) => pick(each, (key) => key !== field));
    variants.set(`${prefix}messages[${place}].${field}`, { ...chat, messages: without });
  }
  return isSet(chat.tools) ? variants.set(`${prefix}tools`, { messages: chat.messages }) : variants;
}

/** The conversation in the form that the template takes. A field that it would pass over in silence is refused. */
export async function forTemplate(given: Conversation, prefix: string, tokenizer: Tokenizer, signal: AbortSignal) {
  const chat: Conversation = {
    messages: given.messages.map((each, place) => tidy(each, `${prefix}messages[${place}]`, tokenizer)),
    tools: isSet(given.tools) ? tools(given.tools, `${prefix}tools`) : undefined,
  };
  const render = async (each: Conversation): Promise<string> =>
    (await tokenizer.render([{ ...each, addGenerationPrompt: false }], signal))[0];
  let whole: string | undefined;
  for (const [field, without] of variantsOf(chat, prefix)) {
    whole ??= await render(chat);
    // A template that fails without the field has a use for it.
    if (whole !== (await render(without).catch(() => undefined))) continue;
    const advice = 'Put it in the content, remove it, or choose a model whose template writes it';
    throw new WasmTrainError('UNSUPPORTED', `The model's chat template leaves out ${field}. ${advice}.`);
  }
  return chat;
}
