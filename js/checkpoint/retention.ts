// Which checkpoints of a name stay in the store.

import { comesAfter, hasEnded, totalSize, type Manifest } from './manifest.js';

/** Of the fits before a run, besides the first. A script that is run again has to repeat the others. */
export const MOST_EARLIER_FITS = 16;
const MOST_EARLIER_BYTES = 128 * 2 ** 20;

/** The first always stays: it holds the seed, and so makes the others repeat to the same bits. */
function earlierFits(manifests: Manifest[], latest: Manifest): Manifest[] {
  const earlier = manifests.filter((each) => hasEnded(each) && comesAfter(latest, each.fits));
  const first = earlier.splice(-1);
  let bytes = 0;
  const recent = earlier.slice(0, MOST_EARLIER_FITS);
  return [...first, ...recent.filter(({ chunks }) => (bytes += totalSize(chunks)) <= MOST_EARLIER_BYTES)];
}

/** Takes them newest first. Gives nothing if `run` has none. */
export function worthKeeping(manifests: Manifest[], run: string, keep: number): Manifest[] {
  const own = manifests.filter((manifest) => manifest.run === run).slice(0, keep);
  const [latest] = own;
  if (!latest) return [];
  // Only a finished run replaces a finished one.
  const finished = manifests.filter((manifest) => manifest.finished && !latest.finished);
  return [...own, ...finished, ...earlierFits(manifests, latest)];
}
