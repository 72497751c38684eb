// Replicas in Chromium, on pages without shared memory.

import { useSites } from '../support/sample-page.js';
import { EPOCH_STEPS } from '../support/sample-run.js';

const startSite = useSites();
const open = async (options) => (await startSite({ isolated: false, ...options })).open();

test('two workers match one, and a cancelled run resumes to the same bits', async () => {
  const site = await startSite({ isolated: false });
  const page = await site.open();
  const train = (options, lastStep) =>
    page.evaluate(
      async ([options, lastStep]) => {
        const [controller, losses] = [new AbortController(), []];
        const onStep = ({ loss }) => losses.push(loss) === lastStep && controller.abort();
        const { signal } = controller;
        const optimizer = { type: 'sgd', learningRate: 0.01, momentum: 0.9 };
        const all = { batchSize: 11, epochs: 6, optimizer, onStep, onEpoch: () => {}, signal, ...options };
        return { ...(await sample.runSample(all, { units: sample.WIDE })), losses };
      },
      [options, lastStep],
    );
  const alone = await train({});
  const fetchedAlone = site.requests.length;
  const group = await train({ replicas: 2 });
  expect(group.losses).toEqual(alone.losses.map((loss) => expect.closeTo(loss, 4)));
  // The group's code comes with the chunks that it imports. The worker and the wasm are not fetched again.
  const fetched = site.requests.slice(fetchedAlone).filter((path) => !/\/chunk-\w+\.js$/.test(path));
  expect(fetched).toEqual([expect.stringMatching(/\/group-\w+\.js$/)]);

  const options = { replicas: 2, checkpoint: { name: 'run' } };
  expect((await train(options, 2)).error).toMatch(/^AbortError/);
  const { resumedFrom, losses, bits } = await train(options);
  expect([2, 3, 4]).toContain(resumedFrom);
  expect([losses, bits]).toEqual([group.losses.slice(resumedFrom), group.bits]);
});

test.each([
  ['dies', /^WORKER_FAILED: The worker of replica 1 failed/],
  ['stalls', /^NETWORK: Replica 1 did not send/],
  ['garbles', /^NETWORK: Replica 0 got a malformed message from replica 1/],
])('a worker that %s gives an error, and the run resumes from its checkpoint', async (fault, message) => {
  const page = await open();
  const [failed, resumed, uninterrupted] = await page.evaluate(async (fault) => {
    const options = {
      replicas: { size: 2, timeoutSeconds: fault === 'stalls' ? 8 : 1000 },
      checkpoint: { name: 'run' },
    };
    const workerUrl = `/pages/faulty-replica.js?fault=${fault}`;
    return [
      await sample.runSample(options, { workerUrl }),
      await sample.runSample(options),
      await sample.runSample({ replicas: 2 }),
    ];
  }, fault);
  expect(failed.error).toMatch(message);
  expect(resumed).toEqual({ ...uninterrupted, resumedFrom: 3 });
});

test('tabs train together over a BroadcastChannel, and carry on after one has closed', async () => {
  const site = await startSite({ isolated: false });
  const train = (page, rank, timeoutSeconds, pauses) =>
    page.evaluate(
      ([rank, timeoutSeconds, pauses]) => {
        const replicas = { protocol: 'broadcastChannel', channel: 'tabs', rank, size: 2, timeoutSeconds };
        const onEpoch = () => pauses && new Promise(() => console.log('paused'));
        return sample.runSample({ replicas, checkpoint: { name: 'run' }, onEpoch }, { seed: 1 + rank });
      },
      [rank, timeoutSeconds, pauses],
    );
  const [first, doomed, second] = [await site.open(), await site.open(), await site.open()];
  doomed.once('console', () => doomed.close());
  const [failed] = await Promise.all([train(first, 0, 8), train(doomed, 1, 8, true).catch(() => {})]);
  expect(failed.error).toMatch(/^NETWORK: Replica 1 did not send/);

  const expected = { ...(await first.evaluate(() => sample.runSample({ replicas: 2 }))), resumedFrom: EPOCH_STEPS };
  expect(await Promise.all([train(first, 0), train(second, 1)])).toEqual([expected, expected]);
});
