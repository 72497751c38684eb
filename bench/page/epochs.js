/** Makes rounds of the epochs of one long `fit`, which rests in `onEpoch` until the next round is asked for. */
export function epochRounds(fit, stepsPerEpoch) {
  let running, resume, endRound;
  function onEpoch(report) {
    endRound(report);
    return new Promise((resolve) => (resume = resolve));
  }
  return async () => {
    const ended = new Promise((resolve) => (endRound = resolve));
    const start = performance.now();
    running ??= fit({ epochs: 10_000, onEpoch });
    resume?.();
    const { loss } = await Promise.race([ended, running]);
    return { milliseconds: (performance.now() - start) / stepsPerEpoch, loss };
  };
}
