import { fileOf } from '../../support/demo.js';
import { csvOf, visit } from './site.js';

const FOR_PROGRAMMERS = /\b(pass|option|checkpoint|CORS|import|fit|dateOrder|headerRow|encoding")|https?:|-\d{13}/i;

/** Gives a function that lets the requests through again. */
async function block(page, pattern, respond = (route) => route.abort()) {
  await page.route(pattern, respond);
  return () => page.unroute(pattern);
}

describe('messages', () => {
  test('a model that does not download is explained, and can be tried again', async () => {
    const visitor = await visit('text');
    const unblock = await block(visitor.page, '**/hub/**');
    await visitor.button('Train on shop messages').click();
    await visitor.inPanel('The download did not finish. Check your connection, and try again.').waitFor();
    await unblock();
    await visitor.button('Try again').click();
    await visitor.inPanel('Finished').waitFor();
    expect(await visitor.savedRuns()).toHaveLength(1);
  });

  test('a model that is refused asks for no token', async () => {
    const visitor = await visit('text');
    await block(visitor.page, '**/hub/**', (route) => route.fulfill({ status: 401 }));
    await visitor.button('Train on shop messages').click();
    await visitor.inPanel('does not offer it at the moment. Try again later, or choose another model.').waitFor();
  });

  test('a tab whose code did not download can be tried again, and the page is not lost while offline', async () => {
    const visitor = await visit('table');
    await visitor.button('Train on home prices').waitFor();
    const unblock = await block(visitor.page, '**/site/**');
    await visitor.page.getByRole('link', { name: 'Writer' }).click();
    await visitor.see('A part of this page did not download.');
    await visitor.button('Reload the page').click();
    await visitor.see('This site still cannot be reached.');
    await visitor.expectAccessible();
    await unblock();
    await visitor.button('Reload the page').click();
    await visitor.button('Train on this text').waitFor();
  });

  test('so can an export whose code did not download', async () => {
    const visitor = await visit('table');
    await visitor.train('Train on home prices');
    const unblock = await block(visitor.page, '**/site/**');
    await visitor.button('Export ONNX').click();
    await visitor.find('.problem').getByText('A part of this page did not download.').waitFor();
    await unblock();
    await visitor.button('Reload the page').click();
    await visitor.train('Open Small network on “price” of homes.csv');
    expect((await visitor.exported('Export ONNX')).length).toBeGreaterThan(1000);
  });

  test("a file's fault is named, without the library's options", async () => {
    const visitor = await visit('table');
    for (const [name, content, fault] of [
      ['days.csv', 'day,sales\n01/02/2024,1\n03/04/2024,2\n', 'has "01/02/2024"'],
      ['mixed.csv', Buffer.from('a,b\ncafé,1\nÐ¿Ñ\x80Ð¸Ð²,2\n', 'latin1'), 'Save it as UTF-8.'],
    ]) {
      await visitor.pick('Pick a CSV file', fileOf(name, content));
      const message = await visitor.find('.notice').getByText(fault).textContent();
      expect(message).not.toMatch(FOR_PROGRAMMERS);
    }
  });

  test("warnings and errors of training name none of the library's options", async () => {
    const visitor = await visit('table');
    const rows = Array.from({ length: 30 }, (_, index) => [index + 1, 'same', index % 2 ? 'yes' : 'no']);
    await visitor.pick('Pick a CSV file', fileOf('ids.csv', csvOf(['id,farm,sold', ...rows])));
    await visitor.button('Train on this table').click();
    await visitor.inPanel('No column is left to learn from').waitFor();
    expect((await visitor.find('[part=error], [part=warning]').allTextContents()).join()).not.toMatch(FOR_PROGRAMMERS);
  });
});
