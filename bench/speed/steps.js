// Whole training steps, each beside the multiply-add limit of the same engine, build and threads.

import { fetchWorkloads } from '../fetch-workloads.js';
import { WORKLOADS } from '../page/catalog.js';
import { groupBy, median } from '../page/statistics.js';
import { Places } from '../timing/places.js';
import { Runner, takeTurns } from '../timing/rounds.js';
import { chosen, chosenSetups } from '../timing/settings.js';
import { duration, gflop, percent, table, times } from '../timing/tables.js';

const USUAL_SETUPS = 'chromium,chromium-2,chromium-unshared,firefox,node';

/** A round of steps is held against the better of the limits just before and after it. */
function runnerOf(workload, training, limiter) {
  return new Runner(async () => {
    const before = await limiter.call('measure');
    const { milliseconds } = await training.call('round');
    const loading = await limiter.call('measureLoading');
    const limit = Math.max(before, await limiter.call('measure'));
    return { milliseconds, limit, loading, share: (1000 * workload.gflop) / milliseconds / limit };
  });
}

/** The quickest round against the highest limit, which is nearest to what a machine with no other tenant gives. */
function bestShareOf(workload, rounds) {
  const quickest = Math.min(...rounds.map(({ milliseconds }) => milliseconds));
  return (1000 * workload.gflop) / quickest / Math.max(...rounds.map(({ limit }) => limit));
}

/** Gives the medians for each setup. */
async function measure(places, name, setups, limiters) {
  const workload = WORKLOADS[name];
  const trainings = [];
  const runners = [];
  for (const [index, setup] of setups.entries()) {
    trainings.push(await places.start(setup, 'page/training.js', { name, threads: setup.threads }));
    runners.push(runnerOf(workload, trainings[index], limiters[index]));
    await runners[index].warmUp();
  }
  await takeTurns(runners);
  for (const training of trainings) await training.close();
  return runners.map((runner) => ({
    milliseconds: runner.median('milliseconds'),
    limit: runner.median('limit'),
    loading: runner.median('loading'),
    share: runner.median('share'),
    bestShare: bestShareOf(workload, runner.rounds),
  }));
}

function rowOf(name, setups, results) {
  const { title, target, neighbour, ...workload } = WORKLOADS[name];
  const cells = results.get(name);
  const single = setups.findIndex(({ isolated, threads }) => isolated && threads === 1);
  const row = { Workload: title, GFLOP: gflop(workload.gflop) };
  if (target && setups[single]?.engine === 'chromium') row.Target = percent(target);
  for (const [index, setup] of setups.entries()) {
    const { milliseconds, share, bestShare, limit } = cells[index];
    row[setup.title] = `${duration(milliseconds)}, ${percent(share)} (${percent(bestShare)})`;
    if (index === single && results.has(neighbour)) row.Neighbour = percent(results.get(neighbour)[single].share);
    if (setup.threads === 1 || single < 0) continue;
    const ours = cells[single].milliseconds / milliseconds;
    const bare = limit / cells[single].limit;
    row[`${setup.threads} over 1 (bare loop)`] = `${times(ours)} (${times(bare)})`;
  }
  return row;
}

async function* inEngine(places, names, setups) {
  const limiters = [];
  const builds = [];
  for (const setup of setups) {
    limiters.push(await places.start(setup, 'page/limit.js', setup.threads));
    builds.push(await limiters.at(-1).call('build'));
  }
  const results = new Map();
  for (const name of names) {
    results.set(name, await measure(places, name, setups, limiters));
    console.error(Object.values(rowOf(name, setups, results)).join(' | '));
  }
  for (const limiter of limiters) await limiter.close();

  const limits = setups.map(({ title }, index) => {
    const typical = (field) => median([...results.values()].map((cells) => cells[index][field])).toFixed(1);
    return `${typical('limit')} GFLOP/s (${title}, \`${builds[index]}\`; typically ${typical('loading')} with loads)`;
  });
  yield `In ${await places.describe(setups[0].engine)} the limit is ${limits.join(', ')}.`;
  for (const isMain of [true, false]) {
    const some = names.filter((name) => !WORKLOADS[name].neighbour === isMain);
    if (some.length > 0) yield table(some.map((name) => rowOf(name, setups, results)));
  }
}

export default async function* () {
  const names = chosen('WORKLOADS', Object.keys(WORKLOADS));
  const setups = chosenSetups(USUAL_SETUPS);
  await fetchWorkloads(names);
  for (const alike of groupBy(setups, ({ engine }) => engine)) {
    const [{ engine }] = alike;
    // Unless they are asked for, the further shapes run in Chromium alone.
    const some = names.filter((name) => process.env.WORKLOADS || engine === 'chromium' || !WORKLOADS[name].neighbour);
    const places = new Places();
    try {
      yield* inEngine(places, some, alike);
    } finally {
      await places.close();
    }
  }
}
