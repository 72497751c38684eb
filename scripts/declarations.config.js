// Bundles the declarations that tsc wrote to build/types/, so that only what the entry points export is shipped.

import { readFileSync } from 'node:fs';
import { dts } from 'rollup-plugin-dts';

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.values(exports).flatMap(({ types }) => (types ? [types.replace('./dist/types/', '')] : []));

export default {
  input: Object.fromEntries(entries.map((file) => [file.replace('.d.ts', ''), `build/types/${file}`])),
  output: { dir: 'dist/types', chunkFileNames: 'shared/[name].ts', minifyInternalExports: false },
  plugins: [dts()],
};
