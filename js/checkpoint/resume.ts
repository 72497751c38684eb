// When a call of `fit` carries on a stored run.

import { WasmTrainError } from '../base/errors.js';
import { comesAfter, hasEnded, type Fingerprint, type Manifest, type Standing } from './manifest.js';

export interface RunIdentity {
  fingerprint: Fingerprint;
  /** Only if the caller chose it. */
  seed?: number;
  totalSteps: number;
  /** False if the schedule depends on the length of the run. */
  canExtend: boolean;
}

/** The model as a call of `fit` found it. */
export interface Start {
  /** A hash of its weights, if the call has a checkpoint. */
  weights?: string;
  /** A hash of how it came by them, which is the same whatever seed it drew. */
  recipe: string;
  isTrained: boolean;
  /** It has no chosen seed, and only weights that were drawn at random. */
  isBlank: boolean;
  /** The run that left it as it is. `endedAt` is that run's length, if it came to an end. */
  own?: { run: string; endedAt?: number };
  /** As in a manifest: those that have ended. */
  fits: string[];
}

export interface Resumption {
  /** The checkpoints that the call may restore, the best first. */
  candidates: Manifest[];
  /** The store has moved on to a later run, which this call must leave alone. */
  isRepeat: boolean;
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

/** An endless stream that was closed has ended, and can still go on. */
export function isOver(saved: Standing): boolean {
  const isOpen = saved.finished && saved.fingerprint.trainSamples === 'endless' && saved.step < saved.totalSteps;
  return hasEnded(saved) && !isOpen;
}

/** The live model knows its run. One that was saved and loaded is known by its weights. */
function ownRun(manifests: Manifest[], { own, weights = '' }: Start): Start['own'] {
  const saved = manifests.find((each) => each.weights === weights && !each.starts?.includes(weights));
  return own ?? (saved && { run: saved.run, endedAt: isOver(saved) ? saved.totalSteps : undefined });
}

function startsAlike({ starts, finished }: Manifest, { weights, recipe, isTrained }: Start): boolean {
  return starts ? starts.some((name) => name === weights || name === recipe) : !finished || !isTrained;
}

function mismatch(saved: Manifest, found: string[]): WasmTrainError {
  return new WasmTrainError(
    'CHECKPOINT_MISMATCH',
    `The checkpoint "${saved.name}" holds an unfinished run, at step ${saved.step} of ${saved.totalSteps}, that differs ` +
      `in ${found.join(', ') || 'the weights that it starts from'}. To carry it on, make the model and call fit as ` +
      'before, earlier fits included. Or use another name, or pass resume: false to start again.',
  );
}

/** Takes a name's manifests newest first, and the model's fits with this one last. */
export function planResumption(manifests: Manifest[], identity: RunIdentity, start: Start, fits: string[]): Resumption {
  const { totalSteps } = identity;
  const own = ownRun(manifests, start);
  // The same call on a model that has been through a run is a new run, unless it asks for more.
  const isPast = ({ run }: Manifest): boolean => run === own?.run && totalSteps <= (own.endedAt ?? -1);
  const rank = (saved: Manifest): number => (saved.totalSteps === totalSteps ? 0 : saved.run === own?.run ? 1 : 2);
  const alike = manifests.filter((saved) => differences(saved, identity).length === 0 && !isPast(saved));
  const candidates = alike
    .filter((saved) => saved.run === own?.run || startsAlike(saved, start))
    .sort((a, b) => rank(a) - rank(b));

  const [newest] = manifests;
  if (!newest) return { candidates, isRepeat: false };
  const hasBeenThrough = newest.run === own?.run && newest.totalSteps === own.endedAt;
  const isPending = !hasEnded(newest) && !hasBeenThrough;
  const isEarlier = comesAfter(newest, fits);
  const wasDropped = isEarlier && !manifests.some((saved) => hasEnded(saved) && saved.fits?.join() === fits.join());
  if (wasDropped && (isPending || fits.length > 1)) return { candidates, isRepeat: true };
  if (!isPending || candidates.includes(newest)) return { candidates, isRepeat: false };

  const [best] = candidates;
  if (best && (isEarlier || (isOver(best) && rank(best) === 0))) return { candidates, isRepeat: true };
  // A blank model has nothing to lose.
  if (start.isBlank && alike.includes(newest)) {
    return { candidates: alike.filter(({ run }) => run === newest.run), isRepeat: false };
  }
  throw mismatch(newest, differences(newest, identity));
}
