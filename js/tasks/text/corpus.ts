// Turns texts and conversations into the windows of tokens that a language model learns from.

import { invalid, WasmTrainError } from '../../base/errors.js';
import type { Progress } from '../../base/progress.js';
import { forTemplate, type Conversation } from './conversation.js';
import type { Passage } from './passages.js';
import type { Tokenizer } from './tokenizer.js';

/** Each token's target is the next one, or negative if that does not count. */
export interface Windows {
  x: Int32Array[];
  y: Int32Array[];
  /** The titles of the conversations that lost their end. */
  truncated: string[];
  longest: number;
}

export interface Windowing {
  textLength: number;
  chatLength: number;
  /** Whether a conversation keeps only its first window. */
  cutsChats: boolean;
  /** That release heeded only the role and the content of a message. */
  resumesVersion1?: boolean;
  /** The token that ends a document. */
  endId?: number;
  signal: AbortSignal;
  onProgress?: (progress: Progress) => unknown;
}

const NO_TARGET = -1;
const PASSAGES_AT_ONCE = 64;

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

/** Each window after the first begins with half a window of what came before, which is not learned again. */
function addReplies(windows: Windows, ids: Int32Array, targets: Int32Array, length: number): void {
  const overlap = Math.floor(length / 2);
  for (let done = 0; done < ids.length - 1;) {
    const first = Math.max(0, done - overlap);
    const end = Math.min(first + length, ids.length - 1);
    const y = targets.slice(first + 1, end + 1).fill(NO_TARGET, 0, done - first);
    if (y.some((id) => id !== NO_TARGET)) {
      windows.x.push(ids.subarray(first, end));
      windows.y.push(y);
    }
    done = end;
  }
}

/** A reply is whatever the template writes between the opening of the assistant's turn and the end of that turn. */
async function addChat(
  windows: Windows,
  given: Conversation,
  title: string,
  tokenizer: Tokenizer,
  windowing: Windowing,
) {
  const { chatLength, cutsChats, resumesVersion1, signal } = windowing;
  const { messages, tools } = resumesVersion1
    ? { ...given, tools: undefined }
    : await forTemplate(given, `${title}.`, tokenizer, signal);
  const replies = messages.flatMap(({ role, weight }, place) =>
    role === 'assistant' && (weight !== 0 || resumesVersion1) ? [place] : [],
  );
  if (replies.length === 0) return;
  const bounds = replies.flatMap((place) => [
    { messages: messages.slice(0, place), tools, addGenerationPrompt: true },
    { messages: messages.slice(0, place + 1), tools, addGenerationPrompt: false },
  ]);
  const rendered = await tokenizer.render(bounds, signal);
  // What follows a turn's closing token only sets the next one apart.
  const parts = rendered.map((part, index) => (index % 2 === 0 ? part : part.trimEnd()));
  const whole = parts[parts.length - 1];
  if (!parts.every((part) => whole.startsWith(part))) {
    const why = `The model's chat template writes the start of ${title} differently as it grows, so its replies cannot be told apart.`;
    throw new WasmTrainError('UNSUPPORTED', `${why} Begin with a system or user message, or pass plain strings.`);
  }

  const maxLength = cutsChats ? chatLength + 1 : undefined;
  const encoded = await tokenizer.encode(parts, { specialTokens: false, maxLength }, signal);
  const { ids, wasTruncated } = encoded[encoded.length - 1];
  const targets = new Int32Array(ids.length).fill(NO_TARGET);
  for (let index = 0; index < encoded.length; index += 2) {
    const start = sharedLength(encoded[index].ids, ids);
    const end = sharedLength(encoded[index + 1].ids, ids);
    targets.set(ids.subarray(start, end), start);
  }
  if (wasTruncated) windows.truncated.push(title);
  addReplies(windows, ids, targets, chatLength);
}

/** Whether a window is a conversation's, of which only the replies count. */
export const isOfChat = (targets: Int32Array): boolean => targets.includes(NO_TARGET);

/** A passage fills as many windows as it needs. `name` is what errors call it all. */
export async function windowsOf(
  passages: Passage[],
  name: string,
  tokenizer: Tokenizer,
  windowing: Windowing,
): Promise<Windows> {
  const windows: Windows = { x: [], y: [], truncated: [], longest: 1 };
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
  for (const { length } of windows.x) windows.longest = Math.max(windows.longest, length);
  if (windows.x.length > 0) return windows;
  throw invalid(
    windows.truncated.length > 0
      ? `No reply in ${name} begins within ${windowing.chatLength} tokens. Raise sequenceLength.`
      : `${name} has no token to predict. It needs a text of two tokens or more, or a reply whose weight is not 0.`,
  );
}
