// Runs the manual's Python blocks.

import { examplesIn, PAGES } from '../support/examples.js';
import { useFolders } from '../support/folders.js';
import { runPython } from '../support/python.js';

const newFolder = useFolders();

test('they run, and load_classifier gives a model with the labels of the adapter', async () => {
  const blocks = PAGES.flatMap(examplesIn).flatMap(({ language, code }) => (language === 'python' ? [code] : []));
  const request = { blocks, base: newFolder(), adapter: newFolder() };
  expect(await runPython(new URL('examples.py', import.meta.url), request)).toEqual([1, 3]);
});
