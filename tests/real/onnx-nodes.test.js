// The node tests of Python's onnx package, for every op that docs/onnx.md lists.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadModel } from 'wasmtrain';
import 'wasmtrain/onnx';
import { useFolders } from '../support/folders.js';
import { ROOT } from '../support/paths.js';
import { runPython } from '../support/python.js';

const MANUAL = readFileSync(join(ROOT, 'docs/onnx.md'), 'utf8');
const opsIn = (text) => text.match(/(?<=`)[A-Z]\w+(?=`)/g);
const rows = MANUAL.match(/^\| Kind [^]*?\n\n/m)[0].split('\n');
const folded = opsIn(rows.find((row) => row.startsWith('| On constants')));
const ops = opsIn(rows.join()).filter((op) => !folded.includes(op));

/** The tests that may fail, with what they must be refused with. */
const REFUSALS = [
  [/empty|zero_size|allowzero|^slice_start_out_of|^shape_(clip_end_neg|start_greater)/, 'UNSUPPORTED', /holds nothing/],
  [/^training_dropout/, 'UNSUPPORTED', /random numbers of a seed/],
  [/^maxpool_with_argmax/, 'UNSUPPORTED', /output 2/],
  [/^convtranspose_3d$/, 'UNSUPPORTED', /3 axes/],
  [/^isnan$/, 'NON_FINITE', /NaN/],
];

function faultOf(actual, expected, { rtol, atol }) {
  if (String(actual.shape) !== String(expected.shape)) return `the shape [${actual.shape}], not [${expected.shape}]`;
  const isClose = (value, at) =>
    Object.is(value, actual.data[at]) ||
    (Number.isFinite(value) && Math.abs(value - actual.data[at]) <= atol + rtol * Math.abs(value));
  const at = expected.data.findIndex((value, place) => !isClose(value, place));
  return at < 0 ? undefined : `${actual.data[at]} at ${at}, not ${expected.data[at]}`;
}

/** Gives undefined, or an error for anything but the expected values. */
async function run({ path, x }, nodeTest) {
  const expected = Object.entries(nodeTest.expected);
  let model;
  try {
    model = await loadModel(path, { threads: 1 });
    const y = await model.predict(x);
    const faults = expected.map(([name, tensor]) => faultOf(expected.length > 1 ? y[name] : y, tensor, nodeTest));
    return faults.some(Boolean) ? new Error(`It gives ${faults.find(Boolean)}.`) : undefined;
  } catch (error) {
    return error;
  } finally {
    await model?.dispose();
  }
}

const newFolder = useFolders();

test('each gives its values or a known refusal, and the manual has the count', async () => {
  const tests = await runPython(new URL('onnx_nodes.py', import.meta.url), { folder: newFolder(), ops, folded });
  const faults = [];
  let passed = 0;
  for (const nodeTest of tests) {
    const { name, files } = nodeTest;
    // The first file takes one input. A second takes every float input, and may say that one must be a weight.
    const [error, otherError] = await Promise.all(files.map((file) => run(file, nodeTest)));
    const isKnown = ({ code, message }) =>
      REFUSALS.some(([names, wanted, reason]) => names.test(name) && code === wanted && reason.test(message));
    if (!error) passed++;
    else if (!isKnown(error)) faults.push(`${name}: ${error.message}`);
    if (otherError && !isKnown(otherError) && !/needs a (weight|constant) for/.test(otherError.message)) {
      faults.push(`${name}, with every input: ${otherError.message}`);
    }
  }
  expect(faults).toEqual([]);
  expect(MANUAL.match(/\d+ of (the )?\d+/)[0]).toBe(`${passed} of the ${tests.length}`);
});
