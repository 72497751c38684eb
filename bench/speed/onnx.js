// A training step of ResNet-18 as PyTorch exports it, against the built-in one. ROUNDS and THREADS change the setting.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fetchModel } from '../../tests/support/hub.js';
import { runPython } from '../../tests/support/python.js';
import { inChromium } from '../in-chromium.js';

const { ROUNDS = 7, THREADS = 2 } = process.env;

export default async function () {
  const folder = await mkdtemp(join(tmpdir(), 'wasmtrain-bench-'));
  try {
    const original = await fetchModel('timm/resnet18.a1_in1k');
    await runPython(new URL('onnx_resnet.py', import.meta.url), { original, path: join(folder, 'resnet18.onnx') });
    const setting = { rounds: Number(ROUNDS), threads: Number(THREADS) };
    const [imported, builtIn] = await inChromium('onnx.js', setting, { mounts: { '/exported': folder } });
    const value = `${(imported / builtIn).toFixed(3)} (${imported.toFixed(0)} ms against ${builtIn.toFixed(0)} ms)`;
    return [{ name: 'ResNet-18, batch 8, time of the imported over the built-in', value, target: '1.1 or less' }];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
