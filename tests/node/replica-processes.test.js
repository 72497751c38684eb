// Replicas in processes of their own, joined by WebSockets.

import { once } from 'node:events';
import { WebSocketServer } from 'ws';
import { exampleIn } from '../support/examples.js';
import { useFolders } from '../support/folders.js';
import { EPOCH_STEPS, runSample } from '../support/sample-run.js';
import { startScript } from '../support/scripts.js';

const newFolder = useFolders();
const scripts = [];
let expected;

beforeAll(async () => void (expected = await runSample({ replicas: 2 })));
afterEach(() => Promise.all(scripts.splice(0).map((script) => script.kill())));

const start = (main, given) => scripts[scripts.push(startScript(main, given)) - 1];

/** In a process: trains as one replica, and from the end of the first epoch on shows the `fault`. */
async function replica(sample, { rank, port, store, fault, timeoutSeconds }, say) {
  await import('./tests/support/websocket-transport.js');
  let isFaulty = false;
  const spoil = (frame) => {
    if (isFaulty && fault === 'flips a bit') frame[frame.length - 12] ^= 1;
    if (isFaulty && fault === 'cuts messages short') return frame.subarray(0, -4);
    return isFaulty && fault === 'sends nonsense' ? Buffer.from('nonsense') : frame;
  };
  const onEpoch = () => {
    isFaulty = true;
    if (fault === 'dies') process.kill(process.pid, 'SIGKILL');
    if (fault === 'stalls') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  };
  const replicas = { protocol: 'ws', rank, size: 2, port, onListening: say, spoil, timeoutSeconds };
  // Only the seed of replica 0 counts.
  say(await sample.runSample({ replicas, checkpoint: { name: 'run', store }, onEpoch }, { seed: 1 + rank }));
}

async function startPair(common, second = {}) {
  const leader = start(replica, { ...common, rank: 0 });
  return [leader, start(replica, { ...common, ...second, rank: 1, port: await leader.next() })];
}

async function expectBothToFinish(pair, resumedFrom) {
  for (const script of pair) {
    expect([await script.next(), await script.exited]).toEqual([{ ...expected, resumedFrom }, 0]);
  }
}

test('two processes train to the same bits as two workers, and exit by themselves', async () => {
  await expectBothToFinish(await startPair({ store: newFolder() }), 0);
});

test.each([
  ['dies', /"ws" transport of replica 0 failed: the socket closed/],
  ['stalls', /Replica 1 did not send "statistics" to replica 0 in time/, 10],
  ['flips a bit', /malformed message from replica 1/],
  ['cuts messages short', /malformed message from replica 1/],
  ['sends nonsense', /"ws" transport of replica 0 failed: .*JSON/],
])(
  'a replica that %s gives an error, and the run resumes from its checkpoint',
  async (fault, message, ...[timeoutSeconds]) => {
    const store = newFolder();
    const [leader] = await startPair({ store, timeoutSeconds }, { fault });
    const { error } = await leader.next();
    expect([error, error, await leader.exited]).toEqual([
      expect.stringMatching(/^NETWORK: /),
      expect.stringMatching(message),
      0,
    ]);
    await expectBothToFinish(await startPair({ store }), EPOCH_STEPS);
  },
  90_000,
);

test("the manual's transport trains through a relay", async () => {
  const relay = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  relay.on('connection', () => {
    const pair = [...relay.clients];
    if (pair.length < 2) return;
    pair.forEach((socket, index) => {
      socket.on('message', (data, binary) => pair[1 - index].send(data, { binary }));
      socket.on('close', () => pair[1 - index].close());
      socket.send('{}');
    });
  });
  await once(relay, 'listening');
  const main = `async (sample, replicas, say) => {
    const { WebSocket } = await import('ws');
    ${exampleIn('docs/replicas.md', 'js', 'registerServerFactory').replace(/import (.*) from (.*);/, 'const $1 = await import($2);')}
    say(await sample.runSample({ replicas }));
  }`;
  const url = `ws://127.0.0.1:${relay.address().port}`;
  const pair = [0, 1].map((rank) => start(main, { protocol: 'relay', url, rank, size: 2 }));
  await expectBothToFinish(pair, 0).finally(() => relay.close());
});
