import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ROOT } from './paths.js';

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

/** Each entry point's name, and the path of its file for browsers. */
export const ENTRY_POINTS = Object.fromEntries(
  Object.entries(manifest.exports)
    .filter(([, conditions]) => conditions.default)
    .map(([subpath, conditions]) => [posix.join(manifest.name, subpath), posix.join('/', conditions.default)]),
);

/** An empty page whose import map resolves the package's entry points, as a bundler would. */
export const blankPage = `<!doctype html>
<title>wasmtrain</title>
<link rel="icon" href="data:," />
<script type="importmap">${JSON.stringify({ imports: ENTRY_POINTS })}</script>
<body></body>
`;
