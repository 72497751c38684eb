// The work behind `listCache` and `clearCache`.

import { readOptions, text, urlOption } from '../base/options.js';
import { host } from '../host.js';
import { OLD_REVISION, oldDownloads } from './old-downloads.js';
import { absolute } from './place.js';
import { allSnapshots, deleteSnapshots } from './snapshots.js';

const total = (files: ({ size: number } | undefined)[]): number =>
  files.reduce((sum, file) => sum + (file?.size ?? 0), 0);

export async function listModels() {
  const models = (await allSnapshots()).map(({ source, revision, files }) => ({
    source,
    revision,
    bytes: total(files),
  }));
  for (const { source, keys } of await oldDownloads()) {
    const files = await Promise.all(keys.map((key) => host().downloads.get(key)));
    models.push({ source, revision: OLD_REVISION, bytes: total(files) });
  }
  return models.sort((a, b) => a.source.localeCompare(b.source));
}

export async function deleteModel(given: unknown, options: unknown): Promise<void> {
  const name = String(urlOption(given, 'The source of clearCache'));
  const chosen = readOptions(options, { revision: text }, 'clearCache').revision;
  const isChosen = (source: string, revision: string): boolean =>
    [name, absolute(name)].includes(source) && (chosen ?? revision) === revision;

  await deleteSnapshots((await allSnapshots()).filter(({ source, revision }) => isChosen(source, revision)));
  const old = (await oldDownloads()).filter(({ source }) => isChosen(source, OLD_REVISION));
  for (const key of old.flatMap(({ keys }) => keys)) await host().downloads.delete(key);
}
