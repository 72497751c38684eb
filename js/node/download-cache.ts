import { createHash } from 'node:crypto';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { randomId, sourceOf } from '../base/bytes.js';
import { reasonOf, WasmTrainError } from '../base/errors.js';
import type { DownloadCache } from '../host.js';
import { gather } from '../hub/sources.js';
import { openPath } from './open-path.js';

function folder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'wasmtrain', 'downloads');
}

function pathOf(url: string): string {
  return join(folder(), createHash('sha256').update(url).digest('hex'));
}

export const downloadCache: DownloadCache = {
  get: (url) => openPath(pathOf(url), url).catch(() => undefined),

  async put(url, pieces, check) {
    const draftPath = `${pathOf(url)}.${randomId()}`;
    const draft = await mkdir(folder(), { recursive: true })
      .then(() => open(draftPath, 'w'))
      .catch(() => undefined);
    if (!draft) {
      const inMemory = sourceOf(await gather(pieces), url);
      await check(inMemory);
      return inMemory;
    }
    function failToWrite(cause: unknown): never {
      throw new WasmTrainError('STORAGE', `${url} could not be written to ${folder()}: ${reasonOf(cause)}.`, { cause });
    }
    try {
      for await (const piece of pieces) await draft.appendFile(piece).catch(failToWrite);
      await draft.sync().catch(failToWrite);
      await draft.close();
      await check(await openPath(draftPath, url));
      await rename(draftPath, pathOf(url)).catch(failToWrite);
    } finally {
      await draft.close();
      await rm(draftPath, { force: true });
    }
    return openPath(pathOf(url), url);
  },

  clear: () => rm(folder(), { recursive: true, force: true }),
};
