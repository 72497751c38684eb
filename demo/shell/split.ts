/** One example in this many is kept out of training, to test the model on. */
const HELD_OUT_EVERY = 5;

export function byLabel<T extends { label: string }>(examples: T[]): Map<string, T[]> {
  const groups = new Map(examples.map(({ label }) => [label, [] as T[]]));
  for (const example of examples) groups.get(example.label)?.push(example);
  return groups;
}

/** Counts within each label, so that every label is trained on. */
export function split<T extends { label: string }>(examples: T[]): { training: T[]; heldOut: T[] } {
  const groups = [...byLabel(examples).values()];
  const heldOut = new Set(groups.flatMap((group) => group.filter((_, index) => (index + 1) % HELD_OUT_EVERY === 0)));
  return {
    training: examples.filter((example) => !heldOut.has(example)),
    heldOut: examples.filter((example) => heldOut.has(example)),
  };
}

/** The example to try at the user's `turn`. A stride that is prime soon leaves a run of one label. */
export function exampleAt<T>(examples: T[], turn: number): T {
  return examples[(turn * 7919) % examples.length];
}
