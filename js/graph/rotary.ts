/** The share of its speed that `rotaryScaling` leaves each of a head's pairs, as src/ops/rotary.c has it. */
export function rotarySlowing(theta: number, [factor, ...band]: number[], pairs: number): number[] {
  const [low, high, context] = band;
  return Array.from({ length: pairs }, (_, pair) => {
    const turns = (context * theta ** (-pair / pairs)) / (2 * Math.PI);
    const kept = band.length > 0 ? Math.min(Math.max((turns - low) / (high - low), 0), 1) : 0;
    return kept + (1 - kept) / factor;
  });
}
