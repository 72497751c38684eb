// Each round times a call for one token and a call for many, with each library in turn.

import { TextGenerator } from 'wasmtrain/text';
import { median } from './statistics.js';

const WLLAMA = '/runtimes/@wllama/wllama/esm';
const TOKENS = 40;
/** A token for each character. No model stops counting by itself. */
const PROMPT = '1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,';

async function timed(complete, tokens) {
  const start = performance.now();
  const text = await complete(tokens);
  if (text.length < tokens) throw new Error(`The answer ended early: ${text}`);
  return (performance.now() - start) / 1000;
}

async function ratesOf(complete) {
  const first = await timed(complete, 1);
  return { reading: PROMPT.length / first, writing: TOKENS / ((await timed(complete, 1 + TOKENS)) - first) };
}

export default async function ({ url, threads, rounds }) {
  const file = await (await fetch(url)).blob();
  const writer = await TextGenerator.fromPretrained(file, { threads });
  const { Wllama } = await import(`${WLLAMA}/index.js`);
  const wllama = new Wllama({ default: `${WLLAMA}/wasm/wllama.wasm` }, { suppressNativeLog: true });
  await wllama.loadModel([file], { n_threads: threads, n_gpu_layers: 0, n_ctx: 512 });

  const ours = (maxNewTokens) => writer.generate(PROMPT, { maxNewTokens, temperature: 0 });
  const theirs = async (tokens) =>
    (await wllama.createCompletion({ prompt: PROMPT, max_tokens: tokens, temperature: 0, cache_prompt: false }))
      .choices[0].text;
  const all = [];
  for (let round = 0; round <= rounds; round++) all.push([await ratesOf(ours), await ratesOf(theirs)]);
  await writer.dispose();
  await wllama.exit();

  const summary = (key) => {
    const pairs = all.slice(1).map((pair) => pair.map((rates) => rates[key]));
    const [own, other, ratio] = [([a]) => a, ([, b]) => b, ([a, b]) => a / b].map((pick) => median(pairs.map(pick)));
    return { ours: own, theirs: other, ratio };
  };
  return { reading: summary('reading'), writing: summary('writing') };
}
