// Turns texts, conversations and pairs of answers into the windows of tokens that a language model learns from.

import { invalid, WasmTrainError } from '../../base/errors.js';
import type { Progress } from '../../base/progress.js';
import type { Passage } from './passages.js';
import { isPair, type Exchange } from './records.js';
import { markAnswer, markChat, NO_TARGET, withEnd, type Marked, type Marking } from './replies.js';

/** Each token's target is the next one, or negative if that does not count. */
export interface Window {
  x: Int32Array;
  y: Int32Array;
}

export interface Samples {
  /** A sample is one window, or a pair's two. */
  windows: Window[][];
  /** The titles of the conversations that lost their end, or of the pairs that lost the start of their prompt. */
  truncated: string[];
  longest: number;
}

export interface Windowing extends Omit<Marking, 'maxLength'> {
  textLength: number;
  chatLength: number;
  /** Whether a conversation keeps only its first window. */
  cutsChats: boolean;
  onProgress?: (progress: Progress) => unknown;
}

const PASSAGES_AT_ONCE = 64;

function addText({ windows }: Samples, tokens: Int32Array, isWhole: boolean, { textLength, endId }: Windowing): void {
  const ids = isWhole ? withEnd(tokens, endId) : tokens;
  for (let first = 0; first < ids.length - 1; first += textLength) {
    const window = ids.subarray(first, first + textLength + 1);
    windows.push([{ x: window.subarray(0, -1), y: window.subarray(1) }]);
  }
}

/** Each window after the first begins with half a window of what came before, which is not learned again. */
function addReplies({ windows }: Samples, { ids, targets }: Marked, length: number): void {
  const overlap = Math.floor(length / 2);
  for (let done = 0; done < ids.length - 1;) {
    const first = Math.max(0, done - overlap);
    const end = Math.min(first + length, ids.length - 1);
    const y = targets.slice(first + 1, end + 1).fill(NO_TARGET, 0, done - first);
    if (y.some((id) => id !== NO_TARGET)) windows.push([{ x: ids.subarray(first, end), y }]);
    done = end;
  }
}

async function addChat(samples: Samples, { content, title }: Passage, windowing: Windowing): Promise<void> {
  if (typeof content === 'string') return;
  const { chatLength, cutsChats } = windowing;
  const isExchange = 'answers' in content;
  const marking = { ...windowing, maxLength: cutsChats ? chatLength + 1 : undefined };
  const texts = await (isExchange ? markAnswer(content, 0, title, marking) : markChat(content, title, marking));
  if (texts.some(({ wasTruncated }) => wasTruncated)) samples.truncated.push(title);
  for (const marked of texts) addReplies(samples, marked, chatLength);
}

/** Answers are compared whole, so what does not fit comes off the start of the prompt. */
async function addPair(samples: Samples, pair: Exchange, title: string, windowing: Windowing): Promise<void> {
  const { chatLength } = windowing;
  const sides = await Promise.all([0, 1].map((side) => markAnswer(pair, side, title, windowing)));
  if (sides.some((texts) => texts.length !== 1)) {
    throw new WasmTrainError(
      'UNSUPPORTED',
      `With this model's chat template, each answer of ${title} must be one reply.`,
    );
  }
  const both = sides.flat();
  const longest = Math.max(...both.map(({ ids }) => ids.length - 1));
  const cut = Math.max(0, longest - chatLength);
  if (cut > 0 && both.some(({ targets }) => targets.subarray(0, cut + 1).some((id) => id !== NO_TARGET))) {
    throw invalid(
      `${title} has ${longest} tokens, and an answer that leaves no room in ${chatLength}. Raise sequenceLength.`,
    );
  }
  if (cut > 0) samples.truncated.push(title);
  samples.windows.push(both.map(({ ids, targets }) => ({ x: ids.subarray(cut, -1), y: targets.subarray(cut + 1) })));
}

/** Whether a window is a conversation's, of which only the replies count. */
export const isOfChat = (targets: Int32Array): boolean => targets.includes(NO_TARGET);

/** A passage fills as many windows as it needs. `name` is what errors call it all. */
export async function samplesOf(passages: Passage[], name: string, windowing: Windowing): Promise<Samples> {
  const samples: Samples = { windows: [], truncated: [], longest: 1 };
  const report = (done: number) => windowing.onProgress?.({ phase: 'tokenize', done, total: passages.length });
  report(0);
  for (let first = 0; first < passages.length; first += PASSAGES_AT_ONCE) {
    const some = passages.slice(first, first + PASSAGES_AT_ONCE);
    const texts = some.map(({ content }) => (typeof content === 'string' ? content : ''));
    const encoded = await windowing.tokenizer.encode(texts, { specialTokens: true }, windowing.signal);
    for (const [index, passage] of some.entries()) {
      const { content, title, isWhole } = passage;
      if (isPair(content)) await addPair(samples, content, title, windowing);
      else if (typeof content !== 'string') await addChat(samples, passage, windowing);
      else if (content !== '') addText(samples, encoded[index].ids, isWhole, windowing);
    }
    report(first + some.length);
  }
  for (const { x } of samples.windows.flat()) samples.longest = Math.max(samples.longest, x.length);
  if (samples.windows.length > 0) return samples;
  throw invalid(
    samples.truncated.length > 0
      ? `No reply in ${name} begins within ${windowing.chatLength} tokens. Raise sequenceLength.`
      : `${name} has no token to predict. It needs a text of two tokens or more, or a reply whose weight is not 0.`,
  );
}
