// LoRA steps of 256 tokens on SmolLM2-360M, by the type of its weights. THREADS and ROUNDS change the setting.

import { fetchLanguageModel, SMOLLM2_360M } from '../../tests/support/language-models.js';
import { inChromium } from '../in-chromium.js';

const { THREADS = 2, ROUNDS = 5 } = process.env;

/** The last has as much room for activations as the one before. Each is compared with the one `against`. */
const SETTINGS = [
  { title: 'bfloat16' },
  { title: 'q4_0', quantize: 'q4_0', against: [0] },
  { title: 'q4_k_m', quantize: 'q4_k_m', against: [0] },
  { title: 'q4_0 within 450 MB', quantize: 'q4_0', memoryLimit: 450e6, against: [0, 4] },
  { title: 'bfloat16 within 946 MB', memoryLimit: 946e6, against: [0] },
];

export default async function () {
  await fetchLanguageModel(SMOLLM2_360M);
  const request = { id: SMOLLM2_360M, settings: SETTINGS, threads: Number(THREADS), rounds: Number(ROUNDS) };
  const results = await inChromium('quantized.js', request);
  return results.map(({ seconds, ratios, heapBytes }, index) => {
    const { title, against = [] } = SETTINGS[index];
    const compared = against.map((other) => `, ${ratios[other].toFixed(2)} times ${SETTINGS[other].title}`);
    return {
      name: title,
      value: `heap ${(heapBytes / 1e6).toFixed(0)} MB, ${seconds.toFixed(1)} s a step${compared.join('')}`,
    };
  });
}
