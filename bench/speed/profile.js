// Where a training step's time goes, by `model.profile`. With LAYERS=1 each layer has rows of its own.

import { fetchWorkloads } from '../fetch-workloads.js';
import { MAIN_WORKLOADS, WORKLOADS } from '../page/catalog.js';
import { Places } from '../timing/places.js';
import { chosen, chosenSetups } from '../timing/settings.js';
import { duration, percent, table } from '../timing/tables.js';

/** Rows with less of a step than this are left out. */
const LEAST_SHARE = 0.005;

function tableOf(profile) {
  const rows = process.env.LAYERS ? profile.layers : profile.ops;
  return table(
    rows
      .filter(({ milliseconds }) => milliseconds >= LEAST_SHARE * profile.milliseconds)
      .map(({ layer, op, pass, milliseconds, flops, gflopsPerSecond }) => ({
        Op: `${layer} ${op} ${pass}`.trim(),
        Time: duration(milliseconds),
        Share: percent(milliseconds / profile.milliseconds),
        'GFLOP/s': flops > 0 ? gflopsPerSecond.toFixed(1) : '',
      })),
  );
}

export default async function* () {
  const names = process.env.WORKLOADS ? chosen('WORKLOADS', Object.keys(WORKLOADS)) : Object.keys(MAIN_WORKLOADS);
  await fetchWorkloads(names);
  const places = new Places();
  try {
    for (const name of names) {
      for (const setup of chosenSetups('chromium')) {
        const remote = await places.start(setup, 'page/profile.js', { name, threads: setup.threads });
        const profile = await remote.call('profile');
        await remote.close();
        const speed = `${duration(profile.milliseconds)}, ${profile.gflopsPerSecond.toFixed(1)} GFLOP/s`;
        yield `${WORKLOADS[name].title} (${setup.engine}, ${setup.title}): ${speed}`;
        yield tableOf(profile);
      }
    }
  } finally {
    await places.close();
  }
}
