import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** Gives a function that makes empty folders, which last as long as the test file. */
export function useFolders() {
  let root;
  beforeAll(() => void (root = mkdtempSync(join(tmpdir(), 'wasmtrain-test-'))));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return () => mkdtempSync(join(root, 'folder-'));
}

/** Leaves out files that are undefined. Gives the folder, for the next call to read. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    if (content !== undefined) writeFileSync(join(folder, name), content);
  }
  return folder;
}
