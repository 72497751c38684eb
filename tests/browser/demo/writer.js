import { visit } from './site.js';

const PROSE =
  'The rain had not stopped since Monday, and the river was over the lower road. We carried the chairs upstairs, ' +
  'fed the hens in the porch, and waited for news from the mill.';
const DASHES = '-'.repeat(40);

async function trainOn(text) {
  const visitor = await visit('writer');
  await visitor.page.getByLabel('Text to learn from').fill(text);
  await visitor.train('Train on this text');
  return visitor;
}

const openings = (visitor) => visitor.find('.passage strong').allTextContents();

describe('Writer', () => {
  test('first words that are typed during training begin both passages', async () => {
    const visitor = await visit('writer');
    await visitor.startAndHold('Train on a pirate’s diary');
    await visitor.page.getByLabel('The first words').fill('The ship');
    await visitor.button('Cancel').click();
    await visitor.train('Resume');
    expect(await openings(visitor)).toEqual(['The ship', 'The ship']);
    const [before, after] = await visitor.find('.passage').allTextContents();
    expect(after).not.toBe(before);
  });

  test('170 characters and a line of dashes are tested on words, and not on the dashes alone', async () => {
    const visitor = await trainOn(`${PROSE}\n${DASHES}`);
    expect(await visitor.verdict()).toMatch(`perplexity on the ${`from the mill.\n${DASHES}`.length} characters`);
  });

  test('dashes at the start are not the first words', async () => {
    expect(await openings(await trainOn(`${DASHES}\n${PROSE}`))).toEqual(['The rain', 'The rain']);
  });

  test.each([
    ['has no words', `${'x'.repeat(170)}\n${DASHES}`],
    ['is a copy of an earlier part', `${PROSE}\n${PROSE}`],
  ])('a text whose end %s trains, and claims no figure', async (_, text) => {
    expect(await (await trainOn(text)).verdict()).toMatch(/^ The end of this text .* cannot test the model.$/);
  });
});
