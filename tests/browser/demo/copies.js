import { fileOf } from '../../support/demo.js';
import { fruitCsv } from '../../support/tables.js';
import { topicExamples } from '../../support/tiny-encoder.js';
import { csvOf, folderWith, RESNET, visit } from './site.js';

/** In the page: stores every photo a second time, as version 0.1.0 did for a folder that was chosen twice. */
async function doublePhotos() {
  const settled = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const database = await settled(indexedDB.open('wasmtrain-demo-photos'));
  const store = database.transaction('photos', 'readwrite').objectStore('photos');
  for (const photo of await settled(store.getAll())) store.add(photo);
  await new Promise((resolve) => (store.transaction.oncomplete = resolve));
}

/** In the page. */
function whiteBoxes(count) {
  return Array.from({ length: count }, (_, index) => {
    const context = Object.assign(document.createElement('canvas').getContext('2d'), { fillStyle: 'white' });
    context.fillRect(20, 20, 30 + 10 * index, 60);
    return context.canvas.toDataURL().split(',')[1];
  });
}

describe('copies', () => {
  test('a folder that is chosen twice adds nothing, and photos that were stored twice count once', async () => {
    const visitor = await visit('photos');
    const red = await visitor.pngFiles('red', 0, 7);
    const folder = folderWith({
      ...red,
      'red/0 (copy).png': red['red/0.png'],
      ...(await visitor.pngFiles('blue', 240, 7)),
    });
    await visitor.pick('Pick a folder', folder);
    await visitor.see('Added 14 photos. Left out 1 photo that you already have.');
    await visitor.see('You have 14 photos');
    await visitor.drop(folder);
    await visitor.see('Added 0 photos. Left out 15 photos that you already have.');

    await visitor.page.evaluate(doublePhotos);
    await visitor.page.reload();
    await visitor.see('You have 14 photos of 2 labels.');
    await visitor.find('select.model').selectOption(RESNET);
    await visitor.train('Train on my photos');
    expect(await visitor.verdict()).toMatch('of 2 pictures kept out');
  });

  test('white drawings on nothing stay different pictures', async () => {
    const visitor = await visit('photos');
    const drawings = await visitor.page.evaluate(whiteBoxes, 3);
    await visitor.pick(
      'Pick photos',
      drawings.map((png, n) => fileOf(`${n}.png`, Buffer.from(png, 'base64'), 'image/png')),
    );
    await visitor.see('Added 3 photos.');
  });

  test('a sentence and its copies are on one side, whatever their case or label', async () => {
    const visitor = await visit('text');
    // Seven of each label. A split by place would hold out the fifth and tenth, which have copies in training.
    const rows = topicExamples(14).map(({ input, label }, index) => [`${input} ${index}`, label]);
    const again = rows.map(([input, label]) => [input.toUpperCase(), label]);
    const fifthFruit = rows[8][0];
    await visitor.pick(
      'Pick a CSV file',
      fileOf('twice.csv', csvOf(['text,kind', ...rows, ...again, [fifthFruit, 'pet']])),
    );
    await visitor.train('Train on this file');
    expect(await visitor.verdict()).toMatch('of 5 sentences kept out');
  });

  test('a row and its copies are on one side', async () => {
    const visitor = await visit('table');
    const [header, ...rows] = fruitCsv(14).trim().split('\n');
    await visitor.pick('Pick a CSV file', fileOf('thrice.csv', csvOf([header, ...rows, ...rows, ...rows])));
    await visitor.page.getByLabel('Column to predict').selectOption('price');
    await visitor.train('Train on this table');
    expect(await visitor.verdict()).toMatch('over 6 rows kept out');
  });
});
