import { PENGUINS, RED_WINE, trainOnTable } from '../support/tables.js';

test('tells penguins apart', async () => {
  expect((await trainOnTable(...PENGUINS)).accuracy).toBeGreaterThanOrEqual(0.97);
});

test('predicts the quality of red wine', async () => {
  expect((await trainOnTable(...RED_WINE)).rmse).toBeLessThanOrEqual(0.68);
});

test('trains on the raw penguins as they are', async () => {
  const { accuracy, columns } = await trainOnTable('penguins/penguins_raw.csv', { target: 'species' });
  expect(accuracy).toBeGreaterThanOrEqual(0.97);
  expect(Object.fromEntries(columns.map(({ name, type, reason }) => [name, reason ?? type]))).toMatchObject({
    'Individual ID': 'id',
    Region: 'constant',
    Stage: 'constant',
    'Date Egg': 'date',
    'Body Mass (g)': 'number',
    Island: 'category',
  });
});
