import { readFileSync } from 'node:fs';
import { folderWith, RESNET, visit } from './site.js';

const labels = (visitor) => visitor.find('.labels strong').allTextContents();
const model = (visitor) => visitor.find('select.model');

describe('saved runs', () => {
  test('differ in title, labels and result, and each opens with its own labels, model and chart', async () => {
    const visitor = await visit('photos');
    const add = async (label, hue) => {
      await visitor.pick('Pick a folder', folderWith(await visitor.pngFiles(label, hue, 5)));
      await visitor.find('.labels li').getByText(label).waitFor();
    };
    await add('red', 0);
    await add('blue', 240);
    await model(visitor).selectOption(RESNET);
    await visitor.train('Train on my photos');
    const curve = await visitor.curve();
    const verdict = await visitor.verdict();

    await visitor.answer('Remove blue', 'accept');
    await visitor.see('Add photos of two labels or more.');
    await add('green', 120);
    await visitor.button('Train on my photos').click();
    await visitor.button('Open ResNet-18 on 10 photos (2)').waitFor();
    await visitor.page.reload();
    await visitor.see('Labels: red (5), green (5)');
    const old = visitor.find('.runs li').last();
    expect(await old.textContent()).toMatch(/^ResNet-18 on 10 photosLabels: red \(5\), blue \(5\)Started/);
    expect(await old.textContent()).toMatch(`Finished: ${verdict}`);

    await visitor.train('Open ResNet-18 on 10 photos');
    expect(await labels(visitor)).toEqual(['red', 'blue']);
    expect(await model(visitor).inputValue()).toBe(RESNET);
    expect(curve.length).toBeGreaterThan(1);
    expect(await visitor.curve()).toEqual(curve);
    await old.and(visitor.find('[aria-current=true]')).waitFor();
    await visitor.expectAccessible();
    await visitor.button('Show my photos').click();
    expect(await labels(visitor)).toEqual(['red', 'green']);
  });

  test("an unfinished one is offered with its chart, and a sample's model is not left chosen for other photos", async () => {
    const visitor = await visit('photos');
    const usual = await model(visitor).inputValue();
    await visitor.startAndCancel('Train on drawn shapes');
    const curve = await visitor.curve();
    await visitor.page.reload();
    await visitor.button('Resume').waitFor();
    expect(await visitor.curve()).toEqual(curve);
    expect(await model(visitor).inputValue()).toBe('tiny-cnn');
    await visitor.button('Show my photos').click();
    expect(await model(visitor).inputValue()).toBe(usual);
  });

  test('one of version 0.1.0 is described too, and is charted from its first epoch', async () => {
    const databases = readFileSync(new URL('../../fixtures/demo-1/indexed-db.gz', import.meta.url));
    const visitor = await visit('photos', { databases });
    await visitor.see('Labels: red (4), green (4), blue (5)');
    await visitor.train('Resume ResNet-18 on 8 photos');
    expect(await labels(visitor)).toEqual(['red', 'green']);
    expect((await visitor.curve())[0].step).toBe(1);
  });
});
