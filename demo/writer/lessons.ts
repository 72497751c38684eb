// What the model is trained and tested on: running text, or a file of chats or of preferences.

import { readJsonl, type GeneratorFitOptions, type TextGenerator } from 'wasmtrain/text';
import type { Findings } from '../shell/task.js';
import { counted, percent } from '../shell/wording.js';
import { splitText } from './split-text.js';

type Fields = Record<string, unknown>;

export interface Lesson {
  training: string | Fields[];
  tuning: GeneratorFitOptions;
  /** What the model is given first, to show what it does. */
  opening: string;
  /** On what is held out, where that has any meaning. */
  perplexity(generator: TextGenerator, signal: AbortSignal): Promise<number | undefined>;
  findings(generator: TextGenerator, firstPerplexity: number | undefined, signal: AbortSignal): Promise<Findings>;
}

const HELD_OUT_EVERY = 10;
const MOST_HELD_OUT = 30;
const LONGEST_OPENING = 500;

/** Short windows and a bold rate, so that a new voice shows within a few dozen steps. */
const PROSE_TUNING = {
  tune: 'lora',
  sequenceLength: 64,
  optimizer: { learningRate: 3e-3 },
  schedule: { type: 'cosine', warmupSteps: 3, finalRatio: 0.1 },
} satisfies GeneratorFitOptions;

/** Passes over lines without words, such as rules of dashes. */
export function firstTwoWords(text: string): string {
  const line = text.split('\n').find((each) => /[\p{L}\p{N}]/u.test(each)) ?? text;
  return /^\S{1,20}( \S{1,20})?/u.exec(line.trim())?.[0] ?? '';
}

/** `what` is the held-out data in words, and `otherwise` says why there is none. */
function byPerplexity(heldOut: string | Fields[] | undefined, what: string, otherwise: string) {
  const perplexity: Lesson['perplexity'] = async (generator, signal) =>
    heldOut?.length ? (await generator.evaluate(heldOut, { signal })).perplexity : undefined;
  const findings: Lesson['findings'] = async (generator, before, signal) => {
    const after = await perplexity(generator, signal);
    if (before === undefined || after === undefined) return { summary: otherwise };
    const summary = `perplexity on the ${what} kept out of training. Lower is better.`;
    return { figure: `${before.toFixed(1)} → ${after.toFixed(1)}`, summary };
  };
  return { perplexity, findings };
}

export function proseLesson(text: string, isVersion1: boolean): Lesson {
  const { training, heldOut } = splitText(text, isVersion1);
  const otherwise = 'The end of this text has too few words or repeats an earlier part, so it cannot test the model.';
  const test = byPerplexity(heldOut, counted([...(heldOut ?? '')].length, 'character'), otherwise);
  return { training, tuning: PROSE_TUNING, opening: firstTwoWords(text), ...test };
}

const inLowerCase = (record: Fields): Fields =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key.toLowerCase(), value]));

/** The first thing that the user says in a record. */
function questionOf(record: Fields): string {
  const { instruction, input, prompt, question, messages, conversations, chosen } = inLowerCase(record);
  if (typeof instruction === 'string') return [instruction, input].filter(Boolean).join('\n\n');
  const said = [messages ?? conversations ?? prompt ?? question ?? input ?? chosen].flat() as (
    string | Fields | undefined
  )[];
  const first = said.find((turn) => typeof turn !== 'object' || (turn?.role ?? turn?.from) !== 'system');
  const content = typeof first === 'object' ? (first?.content ?? first?.value) : first;
  return typeof content === 'string' ? content : '';
}

/** Records that ask the same stay on one side. */
function splitRecords(records: Fields[]): { training: Fields[]; heldOut: Fields[] } {
  const keyOf = (record: Fields): string => questionOf(record) || JSON.stringify(record);
  const keys = [...new Set(records.map(keyOf))];
  const keptOut = new Set(keys.filter((_, index) => (index + 1) % HELD_OUT_EVERY === 0).slice(0, MOST_HELD_OUT));
  const isKeptOut = (record: Fields): boolean => keptOut.has(keyOf(record));
  return { training: records.filter((record) => !isKeptOut(record)), heldOut: records.filter(isKeptOut) };
}

export async function chatLesson(text: string, signal: AbortSignal): Promise<Lesson> {
  const records = await readJsonl(text, { signal });
  const { training, heldOut } = splitRecords(records);
  const opening = questionOf(heldOut[0] ?? records[0]).slice(0, LONGEST_OPENING) || 'Hello!';
  const summary = `There were fewer than ${HELD_OUT_EVERY} different questions, so none was kept out to test the model on.`;
  const lesson = { training, tuning: {}, opening };
  if (!inLowerCase(records[0]).rejected) {
    return { ...lesson, ...byPerplexity(heldOut, `answers of ${counted(heldOut.length, 'chat')}`, summary) };
  }
  return {
    ...lesson,
    perplexity: () => Promise.resolve(undefined),
    async findings(generator, _, signal) {
      if (heldOut.length === 0) return { summary };
      const { accuracy } = await generator.evaluate(heldOut as { chosen: string; rejected: string }[], { signal });
      const pairs = counted(heldOut.length, 'pair');
      return {
        figure: percent(accuracy),
        summary: `of the ${pairs} kept out of training moved towards the chosen answer.`,
      };
    },
  };
}
