// Runs the manual's scripts that join a federation, in a page, for a round on a real SuperLink.

import { runInPage, standInForHub } from '../support/example-page.js';
import { joinsFederation, userScripts } from '../support/examples.js';
import { startSuperLink } from '../support/flower.js';
import { useSites } from '../support/sample-page.js';
import { startPuppet } from './puppet.js';

const startSite = useSites();

let flower;
beforeEach(async () => void (flower = await startSuperLink()));
afterEach(() => flower.close());

async function trainOneRound(puppet) {
  const { replies } = await puppet.round('train').finally(() => puppet.finish());
  return replies;
}

test.each(userScripts().filter(joinsFederation))("the manual's script at $title runs", async (example) => {
  const page = await (await startSite()).open();
  await standInForHub(page);
  // The proxy on the page's origin.
  await page.route('**/v1/fleet/**', async (route) => {
    const url = flower.url + new URL(route.request().url()).pathname;
    await route.fulfill({ response: await route.fetch({ url }) });
  });

  const puppet = await startPuppet(flower);
  const [replies] = await Promise.all([trainOneRound(puppet), runInPage(page, example)]);
  expect(replies).toMatchObject([{ metrics: { train_loss: expect.any(Number) } }]);
});
