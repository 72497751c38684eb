import { engineInfo } from 'wasmtrain';
import { sleep } from './statistics.js';

const ROUNDS = 4e6;
const TRIES = 20;

/** The best GFLOP/s of one thread on a bare multiply-add loop, with the instructions of this page's build. */
export async function measureLimit() {
  const kind = (await engineInfo()).build.startsWith('relaxed') ? 'relaxed' : 'simd';
  const { exports } = (await WebAssembly.instantiateStreaming(fetch(`/limits/limit-${kind}.wasm`))).instance;
  let fastest = Infinity;
  for (let attempt = 0; attempt < TRIES; attempt++) {
    for (const loop of [exports.in_registers, exports.from_cache]) {
      const start = performance.now();
      loop(ROUNDS, 0.5, 1);
      fastest = Math.min(fastest, performance.now() - start);
    }
    await sleep(0);
  }
  return (ROUNDS * exports.flops_per_round()) / fastest / 1e6;
}
