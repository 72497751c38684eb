// The importer moves data only when it must. Here it meets orders of axes that no real model has.

import { loadModel } from 'wasmtrain';
import 'wasmtrain/onnx';
import { useFolders } from '../support/folders.js';
import { largestGap } from '../support/numbers.js';
import { runPython } from '../support/python.js';

const COUNT = Number(process.env.FUZZ_ROUNDS ?? 80);

const newFolder = useFolders();

test("random chains give ONNX Runtime's values, or are refused for mixing the samples of an open batch", async () => {
  const chains = await runPython(new URL('onnx_layouts.py', import.meta.url), { folder: newFolder(), count: COUNT });
  const faults = [];
  let refused = 0;
  for (const [seed, { path, isOpen, x, output }] of chains.entries()) {
    const model = await loadModel(path, { threads: 1 }).catch(({ message }) => {
      if (isOpen && message.includes('across the samples')) refused++;
      else faults.push(`${seed}: ${message}`);
    });
    const gap = model && largestGap(await model.predict(x).finally(() => model.dispose()), output);
    if (model && !(gap < 1e-4)) faults.push(`${seed}: off by ${gap}`);
  }
  expect(faults).toEqual([]);
  expect(refused).toBeLessThan(COUNT / 4);
});
