// The working tree's time over another commit's. The two take turns in pairs of rounds, and each goes first in half.

import { Worker } from 'node:worker_threads';
import { AGAINST, otherCheckout } from '../../tests/support/commit.js';
import { fetchWorkloads } from '../fetch-workloads.js';
import { WORKLOADS } from '../page/catalog.js';
import { median, medianInterval } from '../page/statistics.js';
import { Places } from '../timing/places.js';
import { fewIntents, manyIntents, shortChats } from '../timing/real-texts.js';
import { Runner } from '../timing/rounds.js';
import { chosen, chosenSetups } from '../timing/settings.js';
import { duration, table } from '../timing/tables.js';

/** For each row: the fewest pairs, and the seconds that they should fill. Six is the fewest that give an interval. */
const PAIRS = Number(process.env.ROUNDS ?? 6);
const SECONDS = Number(process.env.BUDGET ?? 8);
const WARM_UP_SECONDS = 0.6;
const TOLERANCE = 1.03;

// `name` goes to the module, with whatever `more` gives, and `workload` is the one whose model it needs.
const steps = (name) => [name, { module: 'page/training.js', name, workload: name }];
const predictions = (name) => [`predict-${name}`, { module: 'page/predicting.js', name, workload: name }];
const taskCall = (name, workload) => [name, { module: 'page/tasks.js', name, workload }];
const tuning = (title, name, more) => [title, { module: 'page/tuning.js', name, workload: name, more }];

const ROWS = Object.fromEntries([
  ...Object.keys(WORKLOADS).map(steps),
  tuning('intents', 'minilm', manyIntents),
  tuning('intents-few', 'minilm', fewIntents),
  tuning('chats', 'smollm2', shortChats),
  ...['mlp', 'cnn', 'gpt', 'resnet18'].map(predictions),
  taskCall('table-fit'),
  taskCall('photos-head', 'resnet18'),
  taskCall('texts-head', 'minilm'),
  taskCall('generate', 'smollm2'),
]);

/** Gives `[theirs, ours]` in milliseconds for each pair. The tabs are new, and `order` is that of starting them. */
async function timePairs(sides, order, setup, { module, name, more }, share) {
  const remotes = [];
  const runners = [];
  for (const side of order) {
    remotes[side] = await sides[side].start(setup, module, { name, threads: setup.threads, ...(await more?.()) });
    runners[side] = new Runner(() => remotes[side].call('round'));
    await runners[side].warmUp(WARM_UP_SECONDS);
  }
  const [theirs, ours] = runners;
  while (ours.rounds.length < share * PAIRS || theirs.seconds + ours.seconds < share * SECONDS) {
    for (const side of [...order, ...order.toReversed()]) await runners[side].round();
  }
  for (const remote of remotes) await remote.close();
  return theirs.rounds.map(({ milliseconds }, pair) => [milliseconds, ours.rounds[pair].milliseconds]);
}

/** A tab keeps its luck with memory and compiled code, so a model that loads quickly is timed in two for each side. */
async function measure(sides, setup, row) {
  if (WORKLOADS[row.workload]?.sizes.id) return timePairs(sides, [0, 1], setup, row, 1);
  return [...(await timePairs(sides, [0, 1], setup, row, 0.5)), ...(await timePairs(sides, [1, 0], setup, row, 0.5))];
}

function rowOf(name, pairs) {
  const ratios = pairs.map(([theirs, ours]) => ours / theirs);
  // Of an even count `median` gives the lower middle, which would favour us.
  const ratio = Math.sqrt(median(ratios) / median(ratios.map((each) => 1 / each)));
  const [low, high] = medianInterval(ratios);
  return {
    Workload: name,
    Theirs: duration(median(pairs.map(([theirs]) => theirs))),
    Ours: duration(median(pairs.map(([, ours]) => ours))),
    Pairs: String(pairs.length),
    Ratio: ratio.toFixed(3),
    '95% interval': `${low.toFixed(3)} to ${high.toFixed(3)}`,
    'Over 3% slower': high <= TOLERANCE ? 'no' : low > TOLERANCE ? 'YES' : 'unclear',
  };
}

export default async function* () {
  const names = chosen('WORKLOADS', Object.keys(ROWS));
  const setups = chosenSetups('chromium');
  if (setups.some(({ engine }) => engine === 'node')) throw new Error('Commits are timed in a browser, not in node.');
  await fetchWorkloads(names.flatMap((name) => ROWS[name].workload ?? []));
  const sides = [new Places(otherCheckout()), new Places()];
  // Other work, which takes a core.
  const rival = process.env.BUSY && new Worker('for (;;);', { eval: true });
  try {
    for (const setup of setups) {
      const rows = [];
      for (const name of names) {
        rows.push(rowOf(name, await measure(sides, setup, ROWS[name])));
        console.error(Object.values(rows.at(-1)).join(' | '));
      }
      yield `In ${await sides[0].describe(setup.engine)}, ${setup.title}, against ${AGAINST}:`;
      yield table(rows);
    }
  } finally {
    if (rival) await rival.terminate();
    for (const places of sides) await places.close();
  }
}
