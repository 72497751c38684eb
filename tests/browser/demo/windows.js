import { folderWith, storedKeys, visit } from './site.js';

const START = 'Train on home prices';
const RUN = 'Small network on “price” of homes.csv';

async function expectNothingStored(visitor) {
  await visitor.find('.saved').waitFor({ state: 'hidden' });
  expect(await storedKeys(visitor, 'wasmtrain', 'checkpoints')).toEqual([]);
  expect(await storedKeys(visitor, 'wasmtrain-demo-runs', 'data')).toEqual([]);
}

/** In a blank page: two checkpoints without a run, of which only the first is the demo's. */
async function storeBareCheckpoints() {
  const { sequential, layers } = await import('wasmtrain');
  for (const name of ['table-1790000000000', 'table-of-another-page']) {
    const model = await sequential({ shape: [1] }, [layers.dense({ units: 1 })]);
    await model.fit({ x: [[1], [2]], y: [[1], [2]] }, { loss: 'mse', epochs: 1, checkpoint: { name } });
    await model.dispose();
  }
}

describe('two windows', () => {
  test('a run that is cancelled in one and deleted in the other is no longer offered', async () => {
    const first = await visit('table');
    await first.startAndCancel(START);
    const second = await visit('table');
    await second.answer(`Delete ${RUN}`, 'accept');

    await first.see(`“${RUN}” has been deleted in another window.`);
    expect(await first.button('Resume').count()).toBe(0);
    await expectNothingStored(first);
  });

  test('a window that missed the deletion does not start the run again', async () => {
    const deafen = (page) => page.addInitScript(() => (BroadcastChannel.prototype.addEventListener = () => {}));
    const first = await visit('table', { prepare: deafen });
    await first.startAndCancel(START);
    const second = await visit('table');
    await second.answer(`Delete ${RUN}`, 'accept');
    await expectNothingStored(second);

    await first.button('Resume').click();
    await first.find('.problem').getByText('has been deleted in another window.').waitFor();
    await expectNothingStored(first);
  });

  test('a run that trains in one cannot be touched in the other, until the first is closed', async () => {
    const second = await visit('table');
    const first = await visit('table');
    await first.startAndHold(START);
    await second.see('Training in another window');
    expect(await second.find('.runs button').count()).toBe(0);

    await first.page.close();
    await second.answer(`Delete ${RUN}`, 'accept');
    await expectNothingStored(second);
  });

  test('an offer to resume is withdrawn when the other window takes it', async () => {
    const first = await visit('table');
    await first.startAndCancel(START);
    const second = await visit('table');
    await second.train('Resume');
    await first.see(`“${RUN}” has been resumed in another window.`);
    await first.button(`Open ${RUN}`).waitFor();
  });

  test('photos that are added or removed in one show in the other', async () => {
    const second = await visit('photos');
    const first = await visit('photos');
    const files = { ...(await first.pngFiles('red', 0, 2)), ...(await first.pngFiles('blue', 240, 2)) };
    await first.pick('Pick a folder', folderWith(files));
    await second.see('You have 4 photos of 2 labels.');
    await second.answer('Remove red', 'accept');
    await first.see('Add photos of two labels or more.');
  });

  test('a checkpoint that version 0.1.0 left without its run can be deleted', async () => {
    const visitor = await visit('table', { prepare: (page) => page.evaluate(storeBareCheckpoints) });
    await visitor.answer('Delete What is left of a deleted run', 'accept');
    await visitor.find('.saved').waitFor({ state: 'hidden' });
    const keys = await storedKeys(visitor, 'wasmtrain', 'checkpoints');
    expect(new Set(keys.map((key) => key.split('/')[0]))).toEqual(new Set(['table-of-another-page']));
  });
});
