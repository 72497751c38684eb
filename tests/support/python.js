// Calls a Python script that ends in `serve(main)`, from exchange.py. Importing PyTorch takes seconds, so ask for
// everything in one call.
//
//   const { loss, gradients } = await runPython(new URL('mlp.py', import.meta.url), { weights, x, steps: 20 });
//
// Both the request and the answer are JSON, in which a tensor may stand anywhere: `{ data, shape }` with a typed array
// here, and a torch.Tensor there. Tensors travel as safetensors.

import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { PYTHON, ROOT } from './paths.js';
import { decodeTensors, encodeTensors } from './safetensors.js';

function pack(request) {
  const tensors = [];
  const json = JSON.stringify(request, (_, value) =>
    ArrayBuffer.isView(value?.data) ? { $tensor: String(tensors.push(value) - 1) } : value,
  );
  return encodeTensors({ ...tensors }, { json });
}

function unpack(bytes) {
  const { tensors, metadata } = decodeTensors(bytes);
  return JSON.parse(metadata.json, (_, value) => (value?.$tensor === undefined ? value : tensors[value.$tensor]));
}

/** `script` is a path or a file URL. */
export async function runPython(script, request = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'wasmtrain-python-'));
  const [requestFile, answerFile] = [join(folder, 'request'), join(folder, 'answer')];
  const path = typeof script === 'string' ? script : fileURLToPath(script);
  const env = { ...process.env, PYTHONPATH: join(ROOT, 'tests/support'), PYTHONDONTWRITEBYTECODE: '1' };
  try {
    await writeFile(requestFile, pack(request));
    await promisify(execFile)(PYTHON, [path, requestFile, answerFile], { env, maxBuffer: Infinity });
    return unpack(await readFile(answerFile));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
