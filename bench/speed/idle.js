// The processor time that a model with two threads takes while it has nothing to do.

import { sleep, sum } from '../page/statistics.js';
import { Places } from '../timing/places.js';
import { percent } from '../timing/tables.js';

const SPELLS = 5;
const SECONDS = 2;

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

/** An engine compiles and collects for a while after a run, but a spinning thread would show in every spell. */
async function quietestShare(secondsUsed) {
  const shares = [];
  for (let spell = 0; spell < SPELLS; spell++) {
    const before = await secondsUsed();
    await sleep(1000 * SECONDS);
    shares.push(((await secondsUsed()) - before) / SECONDS);
  }
  return Math.min(...shares);
}

export default async function () {
  const figures = [];
  for (const [engine, secondsUsed] of Object.entries({ chromium: rendererSeconds, node: nodeSeconds })) {
    const places = new Places();
    try {
      const training = await places.start({ engine, isolated: true }, 'page/training.js', { name: 'mlp', threads: 2 });
      await training.call('round');
      const share = await quietestShare(() => secondsUsed(places));
      await training.close();
      const name = `Share of a core that an idle pool takes in ${await places.describe(engine)}`;
      figures.push({ name, value: percent(share), target: '0%' });
    } finally {
      await places.close();
    }
  }
  return figures;
}
