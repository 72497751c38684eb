const MOST_HELD_OUT = 1000;

/** A shorter end tests nothing. A line of dashes may even be one token, which leaves none to predict. */
const FEWEST_WORDS = 3;

/** Words are looked for only this near the end, since a text may be long. */
const SEARCHED = 4 * MOST_HELD_OUT;

const WORDS = new Intl.Segmenter(undefined, { granularity: 'word' });

function wordStarts(text: string): number[] {
  const from = Math.max(0, text.length - SEARCHED);
  return [...WORDS.segment(text.slice(from))].filter(({ isWordLike }) => isWordLike).map(({ index }) => from + index);
}

function startOfLastTenth(text: string): number {
  const characters = [...text];
  const count = Math.min(MOST_HELD_OUT, Math.floor(characters.length / 10));
  return characters.slice(0, characters.length - count).join('').length;
}

/**
 * Keeps the last tenth out of training, or more if that lacks words. Nothing is held out if that would take most of
 * the text, or if the end is a copy of an earlier passage. A run of version 1 resumes only on all but the last tenth.
 */
export function splitText(text: string, isVersion1: boolean): { training: string; heldOut?: string } {
  const tenth = startOfLastTenth(text);
  const cut = isVersion1 ? tenth : Math.min(tenth, wordStarts(text).at(-FEWEST_WORDS) ?? 0);
  const training = text.slice(0, cut);
  const heldOut = text.slice(cut);
  const isFair = cut > text.length / 2 && wordStarts(heldOut).length >= FEWEST_WORDS && !training.includes(heldOut);
  return isFair ? { training, heldOut } : { training: isVersion1 ? training : text };
}
