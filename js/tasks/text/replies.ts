// Tokenizes a conversation or an exchange, and marks the tokens that are to be learned.

import { WasmTrainError } from '../../base/errors.js';
import { forTemplate, type Conversation } from './conversation.js';
import type { Exchange } from './records.js';
import type { Tokenizer } from './tokenizer.js';

export const NO_TARGET = -1;

export interface Marked {
  ids: Int32Array;
  /** The same, with `NO_TARGET` for all that is only context. */
  targets: Int32Array;
  wasTruncated: boolean;
}

export interface Marking {
  tokenizer: Tokenizer;
  /** Longer texts lose their end. */
  maxLength?: number;
  /** That release heeded only the role and the content of a message. */
  resumesVersion1?: boolean;
  /** The token that ends a document. */
  endId?: number;
  signal: AbortSignal;
}

function sharedLength(a: Int32Array, b: Int32Array): number {
  const differs = a.findIndex((id, place) => id !== b[place]);
  return differs < 0 ? a.length : differs;
}

export function withEnd(tokens: Int32Array, endId: number | undefined): Int32Array {
  if (endId === undefined || tokens[tokens.length - 1] === endId) return tokens;
  const ids = new Int32Array(tokens.length + 1).fill(endId);
  ids.set(tokens);
  return ids;
}

/** `parts` are the text up to the start of each reply, and up to its end. The last is the whole. */
async function markParts(parts: string[], { tokenizer, maxLength, signal }: Marking): Promise<Marked> {
  const encoded = await tokenizer.encode(parts, { specialTokens: false, maxLength }, signal);
  const { ids, wasTruncated } = encoded[encoded.length - 1];
  const targets = new Int32Array(ids.length).fill(NO_TARGET);
  for (let index = 0; index < encoded.length; index += 2) {
    const start = sharedLength(encoded[index].ids, ids);
    const end = sharedLength(encoded[index + 1].ids, ids);
    targets.set(ids.subarray(start, end), start);
  }
  return { ids, targets, wasTruncated };
}

const growsInPlace = (parts: string[]): boolean => parts.every((part) => parts[parts.length - 1].startsWith(part));

/**
 * A reply is whatever the template writes between the opening of the assistant's turn and the end of that turn. One
 * that rewrites earlier replies, as Qwen3's drops their thinking, gives a text for each.
 */
export async function markChat(given: Conversation, title: string, marking: Marking): Promise<Marked[]> {
  const { tokenizer, resumesVersion1, signal } = marking;
  const { messages, tools } = resumesVersion1
    ? { ...given, tools: undefined }
    : await forTemplate(given, `${title}.`, tokenizer, signal);
  const replies = messages.flatMap(({ role, weight }, place) =>
    role === 'assistant' && (weight !== 0 || resumesVersion1) ? [place] : [],
  );
  if (replies.length === 0) return [];
  const bounds = replies.flatMap((place) => [
    { messages: messages.slice(0, place), tools, addGenerationPrompt: true },
    { messages: messages.slice(0, place + 1), tools, addGenerationPrompt: false },
  ]);
  const rendered = await tokenizer.render(bounds, signal);
  // What follows a turn's closing token only sets the next one apart.
  const parts = rendered.map((part, index) => (index % 2 === 0 ? part : part.trimEnd()));
  const texts = growsInPlace(parts) ? [parts] : replies.map((_, index) => parts.slice(2 * index, 2 * index + 2));
  if (!texts.every(growsInPlace)) {
    const why = `The model's chat template writes the start of ${title} differently as it grows, so its replies cannot be told apart.`;
    throw new WasmTrainError('UNSUPPORTED', `${why} Begin with a system or user message, or pass plain strings.`);
  }
  return Promise.all(texts.map((each) => markParts(each, marking)));
}

async function markCompletion(prompt: string, answer: string, isRendered: boolean, marking: Marking): Promise<Marked> {
  const { tokenizer, maxLength, endId, signal } = marking;
  const texts = [prompt, prompt + (isRendered ? answer.trimEnd() : answer)];
  const [before, whole] = await tokenizer.encode(texts, { specialTokens: !isRendered }, signal);
  const all = withEnd(whole.ids, endId);
  const ids = all.subarray(0, maxLength);
  return {
    ids,
    targets: ids.slice().fill(NO_TARGET, 0, sharedLength(before.ids, ids)),
    wasTruncated: ids.length < all.length,
  };
}

/** Marks one answer. A prompt goes into the chat template, unless the model has none or that has been done already. */
export async function markAnswer(
  exchange: Exchange,
  which: number,
  title: string,
  marking: Marking,
): Promise<Marked[]> {
  const { prompt, plainPrompt, answers, tools } = exchange;
  const answer = answers[which];
  const { chatTemplate, replyOpening } = marking.tokenizer.info;
  const isRendered = !!replyOpening && !!plainPrompt?.trimEnd().endsWith(replyOpening);
  if (plainPrompt !== undefined && answer.length === 1 && (isRendered || chatTemplate === undefined)) {
    return [await markCompletion(plainPrompt, answer[0].content ?? '', isRendered, marking)];
  }
  return markChat({ messages: [...prompt.map((each) => ({ ...each, weight: 0 })), ...answer], tools }, title, marking);
}
