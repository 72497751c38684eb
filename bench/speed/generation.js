// Generation against llama.cpp's wasm build, on the same file. TYPES, THREADS and ROUNDS change the setting.

import { basename } from 'node:path';
import { SMOLLM2_360M } from '../../tests/support/language-models.js';
import { RUNTIMES } from '../../tests/support/transformers-js.js';
import { GGUF_FOLDER, ggufFile } from '../gguf-files.js';
import { inChromium } from '../in-chromium.js';
import { chosen } from '../timing/settings.js';

const rounds = Number(process.env.ROUNDS ?? 5);
const compare = ({ ours, theirs, ratio }) =>
  `${ours.toFixed(1)} tokens a second, wllama ${theirs.toFixed(1)}, ratio ${ratio.toFixed(2)}`;

export default async function* () {
  for (const type of chosen('TYPES', ['Q4_0', 'Q4_K_M', 'Q8_0'])) {
    const url = `/gguf/${basename(await ggufFile(SMOLLM2_360M, type))}`;
    for (const threads of chosen('THREADS', ['1', '2']).map(Number)) {
      const mounts = { '/gguf': GGUF_FOLDER, '/runtimes': RUNTIMES };
      const { reading, writing } = await inChromium('generation.js', { url, threads, rounds }, { mounts });
      const title = `SmolLM2-360M ${type}, threads ${threads}`;
      yield { name: `${title}, writing`, value: compare(writing), target: 'a ratio of 1 or more' };
      yield { name: `${title}, reading the prompt`, value: compare(reading) };
    }
  }
}
