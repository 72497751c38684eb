// The manual's Python blocks, against the libraries that they name.

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { examplesIn, PAGES } from '../support/examples.js';
import { useFolders, writeFiles } from '../support/folders.js';
import { CACHE, PYTHON } from '../support/paths.js';

const newFolder = useFolders();

test('they suit the types of their libraries', () => {
  const blocks = PAGES.flatMap(examplesIn).filter(({ language }) => language === 'python');
  const files = Object.fromEntries(
    blocks.map(({ page, line, code }) => [`${page.replace(/\W/g, '_')}_${line}.py`, '\n'.repeat(line) + code]),
  );
  const args = ['-m', 'mypy', '--cache-dir', join(CACHE, 'mypy'), '--follow-imports=silent', ...Object.keys(files)];
  const { stdout, stderr } = spawnSync(PYTHON, args, { cwd: writeFiles(newFolder(), files), encoding: 'utf8' });
  expect(stdout + stderr).toMatch(/^Success/);
});
