import { engineInfo } from 'wasmtrain';
import { sum } from './statistics.js';

const LOOPS = ['in_registers', 'from_cache'];
/** About 15 ms. */
const ROUNDS = 8e6;
const TRIES = 3;
const WARM_UPS = 4;

const isPage = globalThis.document !== undefined;
const { Worker } = isPage ? globalThis : await import('node:worker_threads');

async function compile(build) {
  const url = new URL(
    `../../build/bench/limit-${build.startsWith('relaxed') ? 'relaxed' : 'simd'}.wasm`,
    import.meta.url,
  );
  if (isPage) return WebAssembly.compileStreaming(fetch(url));
  return WebAssembly.compile(await (await import('node:fs/promises')).readFile(url));
}

function ask(worker, message) {
  return new Promise((resolve, reject) => {
    if (isPage) Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject });
    else worker.once('message', resolve);
    worker.postMessage(message);
  });
}

/** Measures the GFLOP/s of so many workers at once on a bare multiply-add loop, with the instructions of this build. */
export default async function (threads) {
  const { build } = await engineInfo();
  const module = await compile(build);
  const script = new URL('limit-worker.js', import.meta.url);
  const workers = Array.from({ length: threads }, () => new Worker(script, { type: 'module' }));

  async function bestOf(tries, loop) {
    let best = 0;
    for (let attempt = 0; attempt < tries; attempt++) {
      const runs = await Promise.all(workers.map((worker) => ask(worker, { module, loop, rounds: ROUNDS })));
      const milliseconds = Math.max(...runs.map(({ end }) => end)) - Math.min(...runs.map(({ start }) => start));
      best = Math.max(best, sum(runs.map(({ flops }) => flops)) / milliseconds / 1e6);
    }
    return best;
  }

  for (const loop of LOOPS) await bestOf(WARM_UPS, loop);
  return {
    build: () => build,
    measure: async () => Math.max(await bestOf(TRIES, LOOPS[0]), await bestOf(TRIES, LOOPS[1])),
    /** One try of the loop that loads, which slows down when another thread shares the core. */
    measureLoading: () => bestOf(1, LOOPS[1]),
    close: () => Promise.all(workers.map((worker) => worker.terminate())),
  };
}
