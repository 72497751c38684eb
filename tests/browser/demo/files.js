import { join } from 'node:path';
import { fileOf } from '../../support/demo.js';
import { topicExamples } from '../../support/tiny-encoder.js';
import { csvOf, folderWith, visit } from './site.js';

const sentences = (count) => topicExamples(count).map(({ input, label }) => [input, label]);
const times = (count, rowAt) => Array.from({ length: count }, (_, index) => rowAt(index));
const pickCsv = (visitor, lines) => visitor.pick('Pick a CSV file', fileOf('mine.csv', csvOf(lines)));

describe('files', () => {
  test('Text takes any cells in columns that it does not use', async () => {
    const visitor = await visit('text');
    const unused = (index) => [index === 7 ? 'none yet' : index, '01/02/2024', index % 2 ? '"1,5"' : '1.5'];
    await pickCsv(visitor, ['text,kind,order,day,sum', ...sentences(20).map((row, index) => [row, unused(index)])]);
    await visitor.page.getByLabel('Column of labels').selectOption('kind');
    await visitor.see('20 sentences of 2 labels.');
  });

  test('Table takes a column that mixes numbers and codes, and leaves out dates that can be read in two ways', async () => {
    const visitor = await visit('table');
    await pickCsv(visitor, [
      'order,day,size,price',
      ...times(40, (index) => [index === 7 ? 'A-17' : 900 + index, `0${1 + (index % 9)}/11/2024`, index, 2 * index]),
    ]);
    await visitor.see('It will learn “price” from 40 rows.');
    await visitor.see('Such a column is left out, unless a choice below settles it.');
    await visitor.train('Train on this table');
    expect(await visitor.find('.cells span').allTextContents()).not.toContain('day');
  });

  test.each([
    ['text', 'Train on this file', (index) => [`my cat ${index}`, `kind ${index % 120}`]],
    ['table', 'Train on this table', (index) => [(index % 120) + index / 1000, `kind ${index % 120}`]],
  ])('the %s tab trains on 120 labels', async (tab, button, rowAt) => {
    const visitor = await visit(tab);
    await pickCsv(visitor, ['about,label', ...times(600, rowAt)]);
    await visitor.train(button);
    expect(await visitor.verdict()).toMatch(/of 120 \w+ kept out/);
    await visitor.see('Its weakest labels');
    await visitor.expectAccessible();
  });

  test.each([
    ['text', sentences(12), '12 sentences of 2 labels.'],
    ['table', times(12, (index) => [3.5 + index, index % 2 ? 'yes' : 'no']), 'from 12 rows.'],
    ['table', times(12, (index) => [index % 3 ? 'red' : 'green', index % 2 ? 'yes' : 'no']), 'from 12 rows.'],
  ])('on the %s tab a file without a header keeps its first row', async (tab, rows, hint) => {
    const visitor = await visit(tab);
    await pickCsv(visitor, rows);
    await visitor.see(hint);
  });

  test('the visitor has the last word on the first row', async () => {
    const visitor = await visit('text');
    await pickCsv(visitor, ['hello,greeting', ...sentences(12)]);
    await visitor.see('12 sentences of 2 labels.');
    await visitor.find('select.header-row').selectOption('Data');
    await visitor.see('13 sentences of 3 labels.');
  });

  test.each([
    ['text', 'Train on this file'],
    ['table', 'Train on this table'],
  ])('on the %s tab labels that differ in case are one', async (tab, button) => {
    const visitor = await visit(tab);
    const labelAt = (index) => (index === 0 ? 'Card_arrival' : ['card_arrival', 'refund'][index % 2]);
    await pickCsv(visitor, [
      'about,label',
      ...times(20, (index) => [tab === 'text' ? `where is my card ${index}` : (index * 7) % 20, labelAt(index)]),
    ]);
    await visitor.train(button);
    expect((await visitor.predictedLabels()).sort()).toEqual(['card_arrival', 'refund']);
  });

  test.each(['text', 'table', 'writer'])('the %s tab sends a photo to Photos, whatever its name', async (tab) => {
    const visitor = await visit(tab);
    const [photo] = Object.values(await visitor.pngFiles('red', 0, 1));
    for (const name of ['cat.png', 'cat.csv']) {
      await visitor.drop(join(folderWith({ [name]: photo }), name));
      await visitor.see(new RegExp(`^${name} cannot be used. It is a picture, .* Pictures go on the Photos tab.$`));
    }
  });
});
