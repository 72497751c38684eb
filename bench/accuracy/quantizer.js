// Our quantizer against llama.cpp's. llama.cpp measures the perplexity of both files, on the end of Shakespeare.

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TextGenerator } from 'wasmtrain/text';
import { fetchLanguageModel, shakespeare, SMOLLM2_360M } from '../../tests/support/language-models.js';
import { perplexity, saveBlob } from '../../tests/support/llama-cpp.js';
import { GGUF_FOLDER, ggufFile } from '../gguf-files.js';

const WINDOWS = 8;

export default async function* () {
  const [text, own] = ['shakespeare.txt', 'ours.gguf'].map((name) => join(GGUF_FOLDER, name));
  for (const quantize of ['q8_0', 'q4_0', 'q4_k_m']) {
    const other = await ggufFile(SMOLLM2_360M, quantize.toUpperCase());
    writeFileSync(text, shakespeare().test);
    const writer = await TextGenerator.fromPretrained(await fetchLanguageModel(SMOLLM2_360M), { quantize });
    await saveBlob(own, await writer.exportGguf());
    await writer.dispose();
    const theirs = await perplexity(other, text, WINDOWS);
    const value = await perplexity(own, text, WINDOWS);
    yield { name: `${SMOLLM2_360M} in ${quantize}, perplexity`, value, target: `within 2% of llama.cpp's ${theirs}` };
  }
  rmSync(own);
}
