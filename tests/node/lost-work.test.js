import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { useFolders, writeFiles } from '../support/folders.js';
import { testLostWork } from '../support/lost-work.js';
import { startScript } from '../support/scripts.js';
import { startServer } from '../support/server.js';
import { tinyEncoderFiles } from '../support/tiny-encoder.js';
import * as visits from '../support/visits.js';

const newFolder = useFolders();

let encoder, server;
beforeAll(async () => {
  encoder = writeFiles(newFolder(), tinyEncoderFiles());
  server = await startServer({ mounts: { '/tiny': encoder } });
});
afterAll(() => server.close());

/** In a process of its own, which is killed afterwards. */
async function main(_, { place, name, args }, say) {
  let workers = 0;
  process.on('worker', (worker) => (workers++, worker.once('exit', () => workers--)));
  const collect = () => (globalThis.gc(), workers);
  const visits = await import('./tests/support/visits.js');
  say({ value: await visits[name](place, ...(name === 'drop' ? [collect] : args)) });
}

async function visitInProcess(place, name, args) {
  const script = startScript(main, { place, name, args }, ['--expose-gc']);
  return (await script.next().finally(() => script.kill())).value;
}

/** Quicker, for a visit that leaves nothing running. */
async function visitHere(place, name, args) {
  const workers = [];
  const noteWorker = ({ worker }) => workers.push(worker);
  subscribe('worker_threads', noteWorker);
  try {
    return await visits[name](place, ...args);
  } finally {
    unsubscribe('worker_threads', noteWorker);
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}

testLostWork(() => {
  const place = { store: newFolder(), encoder, download: `${server.url}/tiny/model.safetensors` };
  return (name, ...args) => {
    const needsProcess =
      ['trainUntilSaved', 'rejectProgress', 'drop'].includes(name) || args.flat().some(({ cut }) => cut);
    return (needsProcess ? visitInProcess : visitHere)(place, name, args);
  };
});
