import { loadSample, useSites } from '../support/sample-page.js';

const startSite = useSites();

/** In the page: pipes in the samples that the trainer lacks, and reads the model back from the file that it wrote. */
async function carryOn(options) {
  const file = await (await navigator.storage.getDirectory()).getFileHandle('model', { create: true });
  const trainer = sample.streamSample(await sample.sampleModel(), { ...options, saveTo: file });
  const { pushed } = await trainer.status();
  const source = new ReadableStream({
    start(controller) {
      for (const each of sample.sampleList().slice(pushed)) controller.enqueue(each);
      controller.close();
    },
  });
  await source.pipeTo(trainer.writable);
  const result = await trainer.done;
  return { ...result, pushed, bits: await sample.bitsOf(await wasmtrain.loadModel(await file.getFile())) };
}

test('after a reload a stream goes on from the samples in its checkpoint, to the same bits', async () => {
  const page = await (await startSite()).open();
  const uninterrupted = await page.evaluate(carryOn, {});
  expect(uninterrupted).toMatchObject({ pushed: 0, steps: 12 });

  await page.evaluate(async () => {
    const trainer = sample.streamSample(await sample.sampleModel(), { checkpoint: { name: 'live', everySteps: 2 } });
    await sample.pushAll(trainer, sample.sampleList().slice(0, 19));
    while ((await wasmtrain.checkpoints.list()).length === 0) await new Promise((resolve) => setTimeout(resolve, 10));
  });
  await page.reload();
  await loadSample(page);
  const resumed = await page.evaluate(carryOn, { checkpoint: { name: 'live' } });
  // The second step needs 16, and the last three may or may not have been in time for its save.
  expect([16, 17, 18, 19]).toContain(resumed.pushed);
  expect(resumed).toEqual({ ...uninterrupted, resumedFrom: 2, pushed: resumed.pushed });
});

test('a path is no place to save to in a browser', async () => {
  const page = await (await startSite()).open();
  const starting = page.evaluate(async () => void sample.streamSample(await sample.sampleModel(), { saveTo: 'a.bin' }));
  await expect(starting).rejects.toThrow(/must be a FileSystemFileHandle, a WritableStream or a function/);
});
