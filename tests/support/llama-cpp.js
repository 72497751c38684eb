// conda-forge's llama.cpp, on GGUF files by their paths.

import { execFile } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { CACHE } from './paths.js';
import { runPython } from './python.js';

function run(tool, args) {
  const running = promisify(execFile)(join(CACHE, `bin/llama-${tool}`), args.map(String), { maxBuffer: Infinity });
  running.child.stdin.end();
  return running;
}

/** Its keys and values are otherwise float16. */
const IN_FLOAT32 = ['--cache-type-k', 'f32', '--cache-type-v', 'f32', '--flash-attn', 'off'];

const COMPLETION_END = /( \[end of text\]\n)?\n\n$/;

export async function saveBlob(path, blob) {
  await pipeline(blob.stream(), createWriteStream(path));
  return path;
}

export async function tokenize(model, text) {
  return JSON.parse((await run('tokenize', ['-m', model, '--ids', '--no-escape', '--log-disable', '-p', text])).stdout);
}

/** The greedy text after `prompt`. With `isChat` that is a user's message, for the file's own template. */
export async function complete(model, prompt, tokens, { adapter, isChat } = {}) {
  const greedy = [
    '-n',
    tokens,
    '-c',
    256,
    '--temp',
    0,
    '--no-escape',
    '--no-display-prompt',
    '--no-warmup',
    '--simple-io',
  ];
  const mode = isChat ? ['--jinja', '--single-turn'] : ['-no-cnv'];
  const lora = adapter ? ['--lora', adapter] : [];
  // It prints from a thread that it does not wait for, so on a busy machine the end can go missing.
  for (let attempt = 0; attempt < 3; attempt++) {
    const { stdout } = await run('completion', ['-m', model, '-p', prompt, ...greedy, ...IN_FLOAT32, ...mode, ...lora]);
    if (COMPLETION_END.test(stdout)) return stdout.replace(COMPLETION_END, '');
  }
  throw new Error('llama-completion ended three times without printing all of its text.');
}

/** Gives the new file. */
export async function quantize(model, type) {
  const path = model.replace(/\.gguf$/, `.${type}.gguf`);
  await run('quantize', [model, path, type]);
  return path;
}

export async function perplexity(model, textFile, chunks) {
  const { stdout, stderr } = await run('perplexity', [
    '-m',
    model,
    '-f',
    textFile,
    '-c',
    256,
    '-b',
    256,
    '-t',
    availableParallelism(),
    '--chunks',
    chunks,
  ]);
  return Number(/Final estimate: PPL = ([\d.]+)/.exec(stdout + stderr)[1]);
}

/** Writes a Llama's folder as float32, with no code of ours. `splitting` is its `tokenizer.ggml.pre`. */
export async function convert(folder, path, splitting) {
  await runPython(new URL('llama_to_gguf.py', import.meta.url), { folder, path, splitting });
  return path;
}
