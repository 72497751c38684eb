// A quick look into a store from the page. Checksums are not checked.

import { abortable, ignore } from '../../base/async.js';
import { decodeText } from '../../base/bytes.js';
import { isManifestKey, prefixOf } from '../../checkpoint/keys.js';
import { decodeManifest, hasEnded, type Manifest } from '../../checkpoint/manifest.js';
import { guard } from '../../checkpoint/store.js';
import type { Training } from '../fit-options.js';
import { StoreLocation, type StoreOption } from './store-location.js';

/** The newest manifest of each run that has keys with `prefix`. */
export async function newestManifests(option: StoreOption | undefined, prefix: string): Promise<Map<string, Manifest>> {
  const store = guard(new StoreLocation(option).open());
  const newest = new Map<string, Manifest>();
  for (const key of await store.list(prefix)) {
    const bytes = isManifestKey(key) && (await store.get(key));
    // One run that cannot be read must not hide the others.
    const manifest = bytes && (await decodeManifest(decodeText(bytes)).catch(() => undefined));
    if (manifest && manifest.sequence > (newest.get(manifest.name)?.sequence ?? -1))
      newest.set(manifest.name, manifest);
  }
  return newest;
}

export async function newestManifest(name: string, store: StoreOption | undefined): Promise<Manifest | undefined> {
  return (await newestManifests(store, prefixOf(name))).get(name);
}

/** The unfinished run that a `fit` would carry on. Whatever is wrong with the store is left for the engine to report. */
export async function pendingRun({ checkpoint }: Training, signal: AbortSignal): Promise<Manifest | undefined> {
  if (!checkpoint || checkpoint.resume === false) return undefined;
  const newest = await abortable(newestManifest(checkpoint.name, checkpoint.store).catch(ignore), signal);
  return newest && !hasEnded(newest) ? newest : undefined;
}
