import type { Training } from './fit-options.js';

/** Puts the settings of a model's file under those of a call. */
export function withDefaults<Given extends Training>(file: Training, given: Given): Given {
  const { batchSize, schedule, clipNorm } = file;
  const isSameOptimizer = [undefined, file.optimizer?.type ?? 'adam'].includes(given.optimizer?.type);
  const defaults = { batchSize, schedule, clipNorm, epochs: given.maxSteps === undefined ? file.epochs : undefined };
  return {
    ...Object.fromEntries(Object.entries(defaults).filter(([, value]) => value !== undefined)),
    ...given,
    optimizer: isSameOptimizer ? { ...file.optimizer, ...given.optimizer } : given.optimizer,
  };
}
