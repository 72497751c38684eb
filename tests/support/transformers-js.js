// Runs an exported folder with Transformers.js in Chromium, on wasm, with the options of a user who sets none.

import { basename, dirname, join } from 'node:path';
import { launchBrowser } from './browser.js';
import { ROOT } from './paths.js';
import { startServer } from './server.js';

export const RUNTIMES = join(ROOT, 'tests/runtimes/node_modules');

/** In the page. A photo is `{ data, width, height, channels }`. */
async function run({ task, model, calls }) {
  const { env, pipeline, RawImage } = await import('/runtimes/@huggingface/transformers/dist/transformers.min.js');
  Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, localModelPath: '/models/' });
  const runtime = '/runtimes/onnxruntime-web/dist/ort-wasm-simd-threaded.asyncify';
  env.backends.onnx.wasm.wasmPaths = { mjs: `${runtime}.mjs`, wasm: `${runtime}.wasm` };
  const pipe = await pipeline(task, model);
  const answers = [];
  for (const [given, options] of calls) {
    const input = given.data ? new RawImage(given.data, given.width, given.height, given.channels) : given;
    answers.push(await pipe(input, options));
  }
  return answers;
}

/** Gives the answer to each of `calls`, which are the arguments of the pipeline. */
export async function runPipeline(task, folder, calls) {
  const server = await startServer({ mounts: { '/runtimes': RUNTIMES, '/models': dirname(folder) } });
  const browser = await launchBrowser();
  try {
    return await (await browser.open(server.url)).evaluate(run, { task, model: basename(folder), calls });
  } finally {
    await browser.close();
    await server.close();
  }
}
