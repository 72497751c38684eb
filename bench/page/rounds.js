const ROUND_MILLISECONDS = 200;

/** Makes a round of calls of `step`, which must wait for all of its work, and gives its loss if it has one. */
export function roundOf(step) {
  return async () => {
    const losses = [];
    const start = performance.now();
    do losses.push(await step());
    while (performance.now() - start < ROUND_MILLISECONDS);
    return { milliseconds: (performance.now() - start) / losses.length, losses };
  };
}
