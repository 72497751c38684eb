import { existsSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import type { Metafile } from 'esbuild';

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

async function noticeOf(folder: string): Promise<string> {
  const name = folder.replace(/^.*node_modules\//, '');
  const own = (await readdir(folder)).find((file) => /^licen[cs]e/i.test(file));
  const licence = own ? `${folder}/${own}` : `scripts/bundle/licences/${name}.txt`;
  if (!existsSync(licence))
    throw new Error(`${folder} is bundled, but has no licence file. Put its text in ${licence}.`);
  return `===== ${name} =====\n\n${(await readFile(licence, 'utf8')).trim()}\n`;
}

/** Gathers the licence of every npm package that went into the bundles. */
export async function writeNotices(file: string, bundles: Metafile[]): Promise<void> {
  const inputs = bundles.flatMap((bundle) => Object.keys(bundle.inputs));
  const folders = new Set(inputs.flatMap((input) => PACKAGE_FOLDER.exec(input)?.[0] ?? []));
  const notices = await Promise.all([...folders].sort().map(noticeOf));
  await writeFile(file, ['wasmtrain bundles the following packages.\n', ...notices].join('\n'));
}
