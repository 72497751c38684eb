import { visit } from './site.js';

const MINILM = 'sentence-transformers/all-MiniLM-L6-v2';
const SMOLLM = 'HuggingFaceTB/SmolLM2-135M-Instruct';

const listed = ({ page }) => page.locator('.downloads strong').allTextContents();

test('downloaded models are listed with their sizes in every window, and can be deleted one by one', async () => {
  const second = await visit('table');
  const first = await visit('text');
  await first.train('Train on shop messages');
  await first.page.getByRole('link', { name: 'Writer' }).click();
  await first.startAndCancel('Train on a pirate’s diary');
  await second.button(`Delete ${SMOLLM}`).waitFor();
  expect(await listed(second)).toEqual([SMOLLM, MINILM]);
  expect(await second.page.locator('.downloads .hint').first().textContent()).toMatch(/^0\.\d+ MB$/);
  await second.expectAccessible();

  await second.button(`Delete ${MINILM}`).click();
  await first.button(`Delete ${MINILM}`).waitFor({ state: 'detached' });
  await first.page.reload();
  await first.button(`Delete ${SMOLLM}`).waitFor();
  expect(await listed(first)).toEqual([SMOLLM]);
});
