export type Random = (least: number, most: number) => number;

/** Park and Miller's generator. */
export function seededRandom(seed: number): Random {
  return (least, most) => least + ((most - least) * (seed = (seed * 48271) % 0x7fffffff)) / 0x7fffffff;
}

export function pick<T>(random: Random, choices: readonly T[]): T {
  return choices[Math.floor(random(0, choices.length))];
}
