import { launchBrowser } from '../support/browser.js';
import { startServer } from '../support/server.js';
import { fruitCsv } from '../support/tables.js';

let server, browser;
beforeAll(async () => ([server, browser] = await Promise.all([startServer(), launchBrowser()])));
afterAll(() => Promise.all([browser?.close(), server?.close()]));

async function train({ bytes, checkpoint, lastEpoch }) {
  const { readCsv, TableModel } = await import('wasmtrain/table');
  const { rows } = await readCsv(new File([new Uint8Array(bytes)], 'fruit.csv'));
  const table = await TableModel.create({ target: 'kind', seed: 1 });
  const controller = new AbortController();
  const onEpoch = ({ epoch }) => epoch === lastEpoch && controller.abort('reload');
  const { resumedFrom } = await table.fit(rows, { epochs: 20, checkpoint, onEpoch, signal: controller.signal });
  return { resumedFrom, first: rows[0], predictions: await table.predict(rows), ...(await table.evaluate(rows)) };
}

test('trains on a file from a German Excel, and carries on after a reload', async () => {
  const german = fruitCsv(120).replaceAll(',', ';').replaceAll('.', ',').replaceAll('red', 'rötlich');
  const bytes = [...Buffer.from(`Obst;;;;;\r\n${german}`, 'latin1')];
  const page = await browser.open(server.url);
  const whole = await page.evaluate(train, { bytes });
  expect(whole).toMatchObject({ first: { colour: 'rötlich', grams: 150 }, accuracy: 1 });

  const aborted = page.evaluate(train, { bytes, checkpoint: { name: 'fruit' }, lastEpoch: 3 });
  await expect(aborted).rejects.toThrow('reload');
  await page.reload();
  expect(await page.evaluate(train, { bytes, checkpoint: { name: 'fruit' } })).toEqual({ ...whole, resumedFrom: 12 });
});
