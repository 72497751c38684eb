/** A save waits this many times as long as the last one took, which keeps its cost at 2%. */
const INTERVAL_PER_DURATION = 50;
const SHORTEST_INTERVAL = 1000;

/** The milliseconds until the next save. */
export function saveInterval(lastMilliseconds: number, everySeconds: number | undefined): number {
  if (everySeconds !== undefined) return 1000 * everySeconds;
  return Math.max(SHORTEST_INTERVAL, INTERVAL_PER_DURATION * lastMilliseconds);
}
