/** One example in this many is kept out of training, to test the model on. */
const HELD_OUT_EVERY = 5;

export interface Split<T> {
  training: T[];
  /** What `fit` reports on after each epoch. */
  validation: T[];
  /** What results are measured on. None of it has a copy in `training`. */
  heldOut: T[];
}

export function byLabel<T extends { label: string }>(examples: T[]): Map<string, T[]> {
  const groups = new Map(examples.map(({ label }) => [label, [] as T[]]));
  for (const example of examples) groups.get(example.label)?.push(example);
  return groups;
}

/**
 * Counts within each label, so that every label is trained on. Examples of the same content are copies, and stay
 * together. Version 1 parted them, and its runs resume only on the split that they began with.
 */
export function split<T extends { label: string }>(
  examples: T[],
  contentOf: (example: T) => unknown,
  isVersion1: boolean,
): Split<T> {
  const keyOf = isVersion1 ? (example: T) => example : contentOf;
  const groups = [...byLabel(examples).values()].map((group) => [...new Set(group.map(keyOf))]);
  const keptOut = new Set(groups.flatMap((keys) => keys.filter((_, index) => (index + 1) % HELD_OUT_EVERY === 0)));
  // A label's first example may be a copy of another label's fifth.
  for (const [first] of groups) keptOut.delete(first);

  const training = examples.filter((example) => !keptOut.has(keyOf(example)));
  const validation = examples.filter((example) => keptOut.has(keyOf(example)));
  const seen = new Set(training.map(contentOf));
  return { training, validation, heldOut: validation.filter((example) => !seen.has(contentOf(example))) };
}

export function mapSplit<T, U>({ training, validation, heldOut }: Split<T>, convert: (example: T) => U): Split<U> {
  return { training: training.map(convert), validation: validation.map(convert), heldOut: heldOut.map(convert) };
}

/** The example to try at the user's `turn`. A stride that is prime soon leaves a run of one label. */
export function exampleAt<T>(examples: T[], turn: number): T {
  return examples[(turn * 7919) % examples.length];
}
