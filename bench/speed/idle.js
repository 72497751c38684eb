// The processor time that a model with two threads takes while it has nothing to do.

import { sleep, sum } from '../page/statistics.js';
import { Places } from '../timing/places.js';
import { percent } from '../timing/tables.js';

const SETTLING_SECONDS = 2;
const SECONDS = 3;

function nodeSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function rendererSeconds(places) {
  const session = await (await places.browser('chromium')).context.browser().newBrowserCDPSession();
  const { processInfo } = await session.send('SystemInfo.getProcessInfo');
  await session.detach();
  return sum(processInfo.filter(({ type }) => type === 'renderer').map(({ cpuTime }) => cpuTime));
}

export default async function () {
  const figures = [];
  for (const [engine, secondsUsed] of Object.entries({ chromium: rendererSeconds, node: nodeSeconds })) {
    const places = new Places();
    try {
      const training = await places.start({ engine, isolated: true }, 'page/training.js', { name: 'mlp', threads: 2 });
      await training.call('round');
      await sleep(1000 * SETTLING_SECONDS);
      const before = await secondsUsed(places);
      await sleep(1000 * SECONDS);
      const share = ((await secondsUsed(places)) - before) / SECONDS;
      await training.close();
      const name = `Share of a core that an idle pool takes in ${await places.describe(engine)}`;
      figures.push({ name, value: percent(share), target: '0%' });
    } finally {
      await places.close();
    }
  }
  return figures;
}
