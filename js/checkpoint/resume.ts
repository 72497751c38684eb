// When a call of `fit` carries on a stored run.

import { WasmTrainError } from '../base/errors.js';
import type { Fingerprint, Manifest } from './manifest.js';

export interface RunIdentity {
  fingerprint: Fingerprint;
  /** Only if the caller chose it. */
  seed?: number;
  totalSteps: number;
  /** False if the schedule depends on the length of the run. */
  canExtend: boolean;
}

/** The aspects that are known by a hash, which would tell the reader nothing. */
const HASHED_ASPECTS = new Map([
  ['graph', 'the layers or the loss'],
  ['trainable', 'which weights are trainable'],
  ['frozen', 'the frozen weights'],
  ['data', 'the data'],
  ['validationData', 'the validation data'],
  ['targets', 'the targets'],
  ['classWeight', 'classWeight'],
]);

function change(what: string, then: string | number = 'none', now: string | number = 'none'): string {
  return `${what} (${then} then, ${now} now)`;
}

export function differingAspects(a: Fingerprint, b: Fingerprint): string[] {
  return Object.keys({ ...a, ...b }).filter((aspect) => a[aspect] !== b[aspect]);
}

export function nameOfAspect(aspect: string): string {
  return HASHED_ASPECTS.get(aspect) ?? aspect;
}

function differences(saved: Manifest, { fingerprint, seed, totalSteps, canExtend }: RunIdentity): string[] {
  const found = differingAspects(fingerprint, saved.fingerprint).map(
    (aspect) => HASHED_ASPECTS.get(aspect) ?? change(aspect, saved.fingerprint[aspect], fingerprint[aspect]),
  );
  if (seed !== undefined && seed !== saved.seed) found.push(change('the seed', saved.seed, seed));
  if (totalSteps < saved.totalSteps || (totalSteps > saved.totalSteps && !canExtend)) {
    found.push(change('its length in steps', saved.totalSteps, totalSteps));
  }
  return found;
}

/** False means that the stored run is finished and may be replaced. An unfinished one that differs is an error. */
export function isSameRun(saved: Manifest, identity: RunIdentity): boolean {
  const found = differences(saved, identity);
  if (found.length === 0 || saved.finished) return found.length === 0;
  throw new WasmTrainError(
    'CHECKPOINT_MISMATCH',
    `The checkpoint "${saved.name}" holds an unfinished run, at step ${saved.step} of ${saved.totalSteps}, that differs ` +
      `in ${found.join(', ')}. Call fit as before to carry it on, use another name, or pass resume: false to start again.`,
  );
}
