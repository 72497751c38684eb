// SmolLM2's GGUF files as llama.cpp quantizes them, made once and kept in the cache.

import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { fetchLanguageModel } from '../tests/support/language-models.js';
import { convert, quantize } from '../tests/support/llama-cpp.js';
import { CACHE } from '../tests/support/paths.js';

export const GGUF_FOLDER = join(CACHE, 'gguf');

/** Gives the path. Without `type` it is float32. */
export async function ggufFile(id, type) {
  const whole = join(GGUF_FOLDER, `${id.split('/')[1]}.gguf`);
  mkdirSync(GGUF_FOLDER, { recursive: true });
  if (!existsSync(whole)) renameSync(await convert(await fetchLanguageModel(id), `${whole}.part`, 'smollm'), whole);
  const path = type ? whole.replace(/gguf$/, `${type}.gguf`) : whole;
  return existsSync(path) ? path : quantize(whole, type);
}
