import { ignore } from '../js/base/async.js';
import { sourceOf } from '../js/base/bytes.js';
import type { DownloadCache } from '../js/host.js';
import { gather } from '../js/hub/sources.js';

const NAME = 'wasmtrain';

/** Insecure pages have no `caches`, and private windows may refuse it. Both still download. */
async function withCache<T>(work: (cache: Cache) => Promise<T>): Promise<T | void> {
  if (typeof caches !== 'undefined') return caches.open(NAME).then(work).catch(ignore);
}

export const downloadCache: DownloadCache = {
  async get(url) {
    const blob = await withCache(async (cache) => (await cache.match(url))?.blob());
    return blob ? sourceOf(blob, url) : undefined;
  },

  async put(url, pieces, check) {
    const blob = await gather(pieces);
    await check(sourceOf(blob, url));
    await withCache((cache) => cache.put(url, new Response(blob)));
    return sourceOf(blob, url);
  },

  async clear() {
    await withCache(() => caches.delete(NAME));
  },
};
