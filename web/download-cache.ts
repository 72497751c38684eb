import { ignore } from '../js/base/async.js';
import { sourceOf } from '../js/base/bytes.js';
import type { DownloadCache } from '../js/host.js';

const NAME = 'wasmtrain';
/** The Cache API takes only addresses. Nothing is ever fetched from this one. */
const PREFIX = 'https://wasmtrain.invalid/';

const addressOf = (key: string): string => (key.includes('/') ? key : PREFIX + key);

async function withCache<T>(work: (cache: Cache) => Promise<T>): Promise<T> {
  if (typeof caches === 'undefined') throw new Error('a page without HTTPS has no cache');
  return work(await caches.open(NAME));
}

/** A cache that the browser refuses to open counts as empty, and only `put` fails. */
export const downloadCache: DownloadCache = {
  async get(key) {
    return sourceOf(await withCache(async (cache) => (await cache.match(addressOf(key)))?.blob()).catch(ignore), key);
  },

  put: (key, bytes) => withCache((cache) => cache.put(addressOf(key), new Response(bytes))),

  delete: (key) => withCache((cache) => cache.delete(addressOf(key))).then(ignore, ignore),

  async keys() {
    const requests = await withCache((cache) => cache.keys()).catch(() => []);
    return requests.map(({ url }) => url.replace(PREFIX, ''));
  },

  clear: () => withCache(() => caches.delete(NAME)).then(ignore, ignore),
};
