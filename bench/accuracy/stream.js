// A million samples through an endless stream in Node, each push awaited.

import { setTimeout as sleep } from 'node:timers/promises';
import { layers, sequential } from 'wasmtrain';

const SAMPLES = 1_000_000;
const WARM_UP = 100_000;

export default async function () {
  const model = await sequential({ shape: [64] }, [layers.dense({ units: 1 })], { seed: 1, threads: 1 });
  const trainer = model.fitStream({ loss: 'mse' });
  const x = new Float32Array(64).fill(0.5);
  async function memoryAfter(count) {
    for (let pushed = 0; pushed < count; pushed++) await trainer.push({ x, y: 1 });
    return { ...(await model.memory()), ...process.memoryUsage() };
  }

  const start = performance.now();
  const early = await memoryAfter(WARM_UP);
  const late = await memoryAfter(SAMPLES - WARM_UP);
  const seconds = (performance.now() - start) / 1000;
  const busy = process.cpuUsage();
  await sleep(2000);
  const { user, system } = process.cpuUsage(busy);
  await model.dispose();
  const growth = (field) => (late[field] - early[field]) / 1e6;
  return [
    { name: 'fitStream, pushes a second', value: SAMPLES / seconds },
    { name: 'MB that the wasm heap grows after the first tenth', value: growth('heapBytes'), target: 0 },
    { name: 'MB that the process grows after the first tenth', value: growth('rss'), target: 'about 0' },
    { name: 'Share of a core in use while it waits', value: (user + system) / 2e6, target: 'about 0' },
  ];
}
