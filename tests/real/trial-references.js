import { expect } from '@jest/globals';
import { tensorsApart } from '../support/numbers.js';
import { runPython } from '../support/python.js';
import { initialWeights } from './trial.js';

/** Gives each of the trials its initial weights, and returns what PyTorch makes of them, by title. */
export async function referencesFor(trials, makeWeights = initialWeights) {
  for (const trial of Object.values(trials)) trial.weights = await makeWeights(trial);
  return runPython(new URL('trial.py', import.meta.url), trials);
}

/** A gradient with a smaller norm than this is measured against this. */
const GRADIENT_FLOOR = 1e-3;

export function expectSameTraining(ours, theirs, lossTolerance) {
  const gaps = theirs.losses.map((loss, step) => Math.abs(ours.losses[step] - loss));
  expect(gaps[0]).toBeLessThan(1e-5);
  expect(Object.keys(theirs.gradients)).not.toHaveLength(0);
  expect(tensorsApart(ours.gradients, theirs.gradients, 1e-4, GRADIENT_FLOOR)).toEqual({});
  expect(Math.max(...gaps)).toBeLessThan(lossTolerance);
}
