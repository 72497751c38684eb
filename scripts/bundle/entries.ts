import { existsSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };

/** The TypeScript modules directly inside `folder`. */
export function modulesIn(folder: string): string[] {
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.filter((file) => file.endsWith('.ts') && !file.endsWith('.d.ts')).map((file) => `${folder}/${file}`);
}

/** The modules in `folder` that package.json exports from `outdir`. To add an entry point, add it to `exports`. */
export function entriesIn(folder: string, outdir: string): string[] {
  const exported = Object.values<string | Record<string, string>>(manifest.exports).flatMap((target) =>
    typeof target === 'string' ? [target] : Object.values(target),
  );
  return modulesIn(folder).filter((file) => exported.includes(`./${outdir}/${basename(file, '.ts')}.js`));
}
