import type { FitResult } from 'wasmtrain';
import type { Split } from './split.js';
import type { RunOptions } from './task.js';

interface Learner<Example> {
  fit(examples: Example[], options: RunOptions & { validation?: Example[] }): Promise<FitResult>;
}

/** Calls `tryOut` whenever the model has learnt something, with examples that it has not seen if there are any. */
export async function fitAndTry<Example>(
  model: Learner<NoInfer<Example>>,
  { training, validation, heldOut }: Split<Example>,
  options: RunOptions,
  tryOut: (examples: Example[]) => void,
): Promise<FitResult> {
  const trials = heldOut.length > 0 ? heldOut : training;
  const result = await model.fit(training, {
    ...options,
    validation: validation.length > 0 ? validation : undefined,
    onStep(report) {
      options.onStep(report);
      tryOut(trials);
    },
  });
  // A finished run takes no step when it is opened again.
  tryOut(trials);
  return result;
}
