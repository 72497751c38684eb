import type { RunOptions } from './task.js';

interface Learner<Example> {
  fit(examples: Example[], options: RunOptions & { validation?: Example[] }): Promise<unknown>;
}

/** Calls `tryOut` whenever the model has learnt something, with examples that it has not seen if there are any. */
export async function fitAndTry<Example>(
  model: Learner<NoInfer<Example>>,
  { training, heldOut }: { training: Example[]; heldOut: Example[] },
  options: RunOptions,
  tryOut: (examples: Example[]) => void,
): Promise<void> {
  const validation = heldOut.length > 0 ? heldOut : undefined;
  await model.fit(training, {
    ...options,
    validation,
    onStep(report) {
      options.onStep(report);
      tryOut(validation ?? training);
    },
  });
  // A finished run takes no step when it is opened again.
  tryOut(validation ?? training);
}
