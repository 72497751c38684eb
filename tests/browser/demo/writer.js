import { TextGenerator } from 'wasmtrain/text';
import { fileOf } from '../../support/demo.js';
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

describe('Writer, with examples', () => {
  const lines = (recordOf) => Array.from({ length: 20 }, (_, index) => JSON.stringify(recordOf(index))).join('\n');
  const said = (visitor, side) => visitor.find(`.transcript.${side} p`).allTextContents();

  async function trainOnFile(content) {
    const visitor = await visit('writer');
    await visitor.pick('Pick a text file', fileOf('examples.jsonl', content));
    await visitor.see('Read as examples.');
    await visitor.page.getByLabel('Model').selectOption('SmolLM2-360M in 4 bits, 724 MB');
    return visitor;
  }

  test('chats train in 4 bits, both models can be chatted with, and the GGUF file holds the training', async () => {
    const visitor = await trainOnFile(lines((index) => ({ prompt: `<b>Item ${index}?`, completion: 'aaa aaa aaa' })));
    await visitor.train('Train on this text');
    expect(await visitor.verdict()).toMatch('perplexity on the answers of 2 chats kept out');
    const [was, is] = (await visitor.find('.figure').textContent()).split('→').map(Number);
    expect(is).toBeLessThan(0.8 * was);

    await visitor.page.getByLabel('Your message').fill('And then?');
    await visitor.press('Send');
    // The export is asked for while the adapter is off.
    const file = await visitor.exported('Export GGUF');
    await visitor.button('Send').waitFor();
    const [before, after] = [await said(visitor, 'before'), await said(visitor, 'after')];
    for (const side of [before, after])
      expect(side).toEqual(['<b>Item 9?', expect.any(String), 'And then?', expect.any(String)]);
    expect(after).not.toEqual(before);
    await visitor.see('llama-cli -m writer.gguf');
    await visitor.expectAccessible();

    const writer = await TextGenerator.fromPretrained(file);
    const { perplexity } = await writer.evaluate([{ prompt: '<b>Item 9?', completion: 'aaa aaa aaa' }]);
    await writer.dispose();
    expect(perplexity).toBeLessThan(Math.sqrt(was * is));

    await visitor.press('New chat');
    expect(await said(visitor, 'after')).toEqual([]);
  });

  test('preferences train, and resume after a reload', async () => {
    const visitor = await trainOnFile(
      lines((index) => ({ prompt: `Item ${index}?`, chosen: 'please', rejected: 'NO!!' })),
    );
    await visitor.reloadAndResume((await visitor.startAndCancel('Train on this text')).step);
    expect(await visitor.verdict()).toBe('100% of the 2 pairs kept out of training moved towards the chosen answer.');
  });

  test('a line that is cut short is named', async () => {
    const visitor = await trainOnFile('{"prompt": "a", "completion": "b"}\n{"prompt": "c", "comp');
    await visitor.button('Train on this text').click();
    await visitor.inPanel(/Line 2/).waitFor();
  });
});
