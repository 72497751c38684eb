// Small generators for a test file, each of which lasts as long as one test.

import { TextGenerator } from 'wasmtrain/text';
import { useFolders, writeFiles } from './folders.js';
import { tinyModelFiles } from './tiny-language-models.js';

export const refusal = (code, message) => ({ code, message: expect.stringContaining(message) });

export function useGenerators() {
  const newFolder = useFolders();
  const opened = [];
  afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

  const kept = async (opening) => opened[opened.push(await opening) - 1];
  const open = (source, options) => kept(TextGenerator.fromPretrained(source, { seed: 1, threads: 1, ...options }));
  const folderOf = (family, width, changes) => writeFiles(newFolder(), tinyModelFiles(family, changes, width));
  return { newFolder, kept, open, folderOf };
}
