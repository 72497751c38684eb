// Bundles the declarations that tsc wrote to build/types/, so that only what the entry points export is shipped.

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { dts } from 'rollup-plugin-dts';

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.values(exports).flatMap(({ types }) => (types ? [types.replace('./dist/types/', '')] : []));

/** Rollup exports every class as a value. A user who imported `Model` as one would find it missing at run time. */
const keepTypeOnlyExports = {
  name: 'keep-type-only-exports',
  renderChunk(code, { isEntry, facadeModuleId }) {
    if (!isEntry) return null;
    const typeOnly = readFileSync(facadeModuleId, 'utf8').match(/^export type \{[^}]*|\btype \w+(?=,| \})/gm) ?? [];
    const names = new Set(typeOnly.join(' ').match(/\b[A-Z]\w*/g));
    const mark = (list) => list.replace(/(?<=[{,] )\w+(?=,| \})/g, (name) => (names.has(name) ? `type ${name}` : name));
    return code.replace(/^export \{.*\}/gm, mark);
  },
};

/** `#core` is not shipped, so the few types that public ones take from it are bundled too. */
const bundleCore = {
  name: 'bundle-core',
  resolveId: (id) => (id === '#core' ? resolve('build/types/build/core.d.ts') : null),
};

export default {
  input: Object.fromEntries(entries.map((file) => [file.replace('.d.ts', ''), `build/types/${file}`])),
  output: { dir: 'dist/types', chunkFileNames: 'shared/[name].ts', minifyInternalExports: false },
  plugins: [bundleCore, dts(), keepTypeOnlyExports],
};
