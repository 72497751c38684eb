// Makes the runs of runs.js with another commit and with the working tree, and fails if any bit differs.
//
//   node bench/bits/compare.js lstm texts     only the runs with "lstm" or "texts" in their name
//
// docs/performance.md lists the variables that choose the commit, the models and the engines.

import { join } from 'node:path';
import { fetchMiniLm } from '../../tests/support/banking77.js';
import { AGAINST, callWithPackage, otherCheckout } from '../../tests/support/commit.js';
import { writeFiles } from '../../tests/support/folders.js';
import { fetchModel, HUB } from '../../tests/support/hub.js';
import { DISTILGPT2, fetchLanguageModel, SMOLLM2 } from '../../tests/support/language-models.js';
import { ROOT } from '../../tests/support/paths.js';
import { tinyEncoderFiles } from '../../tests/support/tiny-encoder.js';
import { tinyModelFiles } from '../../tests/support/tiny-language-models.js';
import { tinyResNetFiles } from '../../tests/support/tiny-resnet.js';
import { inChromium } from '../in-chromium.js';
import { chosenSetups } from '../timing/settings.js';

const SHOWN_DIFFERENCES = 5;

const MODELS = {
  /** Later fits are as long as their defaults make them. */
  tiny() {
    const hub = join(ROOT, 'build/bench/tiny-hub');
    const files = {
      resnet: tinyResNetFiles(),
      bert: tinyEncoderFiles(),
      gpt2: tinyModelFiles('gpt2'),
      llama: tinyModelFiles('llama'),
    };
    const models = Object.fromEntries(Object.keys(files).map((family) => [family, `tiny/${family}`]));
    for (const [family, id] of Object.entries(models)) writeFiles(join(hub, id, 'resolve/main'), files[family]);
    return { hub, models };
  },

  async hub() {
    const resnet = 'timm/resnet18.a1_in1k';
    await Promise.all([fetchModel(resnet), fetchMiniLm(), fetchLanguageModel(DISTILGPT2), fetchLanguageModel(SMOLLM2)]);
    const models = { resnet, bert: 'sentence-transformers/all-MiniLM-L6-v2', gpt2: DISTILGPT2, llama: SMOLLM2 };
    // Tuning all of SmolLM2 twice over, with its checkpoints, would take more than 10 GB.
    return { hub: HUB, models, laterSteps: 2, without: ['llama-all'] };
  },
};

function recordsOf(checkout, { engine, isolated, threads }, settings) {
  if (engine === 'node')
    return callWithPackage(checkout, new URL('runs.js', import.meta.url), { ...settings, threads });
  if (engine !== 'chromium') throw new Error(`SETUPS has "${engine}". Bits are compared in node and chromium.`);
  const mounts = {
    '/dist': join(checkout, 'dist'),
    '/hub': settings.hub,
    '/bits': join(ROOT, 'bench/bits'),
    '/tests': join(ROOT, 'tests'),
  };
  return inChromium('../bits/runs.js', { ...settings, hub: '/hub', threads }, { isolated, mounts });
}

function differencesOf(before, after) {
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  return names
    .filter((name) => before[name] !== after[name])
    .map((name) => `${name}: was ${before[name]}, is ${after[name]}`);
}

const { MODELS: kind = 'tiny' } = process.env;
if (!Object.hasOwn(MODELS, kind)) throw new Error(`MODELS is "${kind}". Choose tiny or hub.`);
const settings = { ...(await MODELS[kind]()), parts: process.argv.slice(2) };
const other = otherCheckout();

for (const setup of chosenSetups('node,node-2')) {
  const [before, after] = await Promise.all([other, ROOT].map((checkout) => recordsOf(checkout, setup, settings)));
  if (Object.keys(before).length === 0) throw new Error(`No run has "${settings.parts.join('" or "')}" in its name.`);
  console.log(`${setup.engine}, ${setup.title}, against ${AGAINST}`);
  for (const [run, entries] of Object.entries(before)) {
    const differences = differencesOf(entries, after[run]);
    const verdict = differences.length === 0 ? 'the same' : `${differences.length} DIFFER`;
    console.log(`  ${run}: ${Object.keys(entries).length} values, ${verdict}`);
    for (const difference of differences.slice(0, SHOWN_DIFFERENCES)) console.log(`      ${difference}`);
    if (differences.length > 0) process.exitCode = 1;
  }
}
