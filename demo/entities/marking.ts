// Sentences whose words a visitor marks.

import type { Span, TaggedWords } from 'wasmtrain/text';

export interface Marked {
  name: string;
  sentences: TaggedWords[];
}

/** Chinese and Japanese have no spaces, so each of their characters can be marked. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+|\p{P}|[^\s\p{L}\p{N}\p{P}]+/gu;

const CLOSING_MARK = /^[.,;:!?)]$/;

export const wordsOf = (line: string): string[] => line.match(WORD) ?? [];

export function unmarked(line: string): TaggedWords {
  const words = wordsOf(line);
  return { words, tags: words.map(() => 'O') };
}

/** Empty for a word that is not marked. */
export const labelOf = (tag: string | undefined): string => tag?.slice(2) ?? '';

export function labelsOf(sentences: TaggedWords[]): string[] {
  return [...new Set(sentences.flatMap(({ tags }) => tags.map(labelOf)))].filter(Boolean);
}

/** Whether the word goes on with the entity before it. */
export function continues(tags: string[], place: number): boolean {
  return /^[IEL]/i.test(tags[place] ?? '') && labelOf(tags[place - 1]) === labelOf(tags[place]);
}

/** Marks a word, or takes its mark away. Neighbours with one label are one entity. */
export function toggled({ words, tags }: TaggedWords, place: number, label: string): TaggedWords {
  const changed = [...tags];
  changed[place] = labelOf(tags[place]) === label ? 'O' : `I-${label}`;
  if (labelOf(changed[place]) === label && labelOf(tags[place + 1]) === label) changed[place + 1] = `I-${label}`;
  return { words, tags: changed };
}

/** The sentence as a text, with its entities. */
export function spelled({ words, tags }: TaggedWords): { input: string; spans: Span[] } {
  const spans: Span[] = [];
  let input = '';
  words.forEach((word, place) => {
    input += place === 0 || CLOSING_MARK.test(word) ? word : ` ${word}`;
    const label = labelOf(tags[place]);
    const end = input.length;
    if (continues(tags, place)) spans[spans.length - 1].end = end;
    else if (label) spans.push({ start: end - word.length, end, label });
  });
  return { input, spans };
}
