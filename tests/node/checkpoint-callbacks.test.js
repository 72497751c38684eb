import { checkpoints } from 'wasmtrain';
import { MemoryStore } from '../support/memory-store.js';
import { bitsOf, fitSample, runSample, TOTAL_STEPS, useSampleModels } from '../support/sample-run.js';

const newModel = useSampleModels();
const decode = (bytes) => new TextDecoder().decode(bytes);
const never = () => new Promise(() => {});

let store, warnings;
beforeEach(() => void ([store, warnings] = [new MemoryStore(), []]));

function fit(model, options = {}, checkpoint = {}) {
  const onWarning = ({ message }) => warnings.push(message);
  return fitSample(model, { onWarning, checkpoint: { name: 'run', store, ...checkpoint }, ...options });
}

/** What a new model's restore callbacks are given. */
async function restoredBy(extensions, options) {
  const model = await newModel();
  const restored = {};
  for (const extension of extensions) {
    model.checkpointCallbacks.registerRestore(extension, (id, bytes) => (restored[extension] = [id, decode(bytes)]));
  }
  await fit(model, options);
  return restored;
}

test('each kind is registered once for an extension, and can be queried', async () => {
  const callbacks = (await newModel()).checkpointCallbacks;
  const has = () => [callbacks.hasSave('json'), callbacks.hasRestore('json')];
  const taken = expect.objectContaining({ code: 'ALREADY_EXISTS', message: expect.stringContaining('"json"') });
  expect(has()).toEqual([false, false]);
  callbacks.registerSave('json', () => '');
  expect(has()).toEqual([true, false]);
  callbacks.registerRestore('json', () => {});
  expect(has()).toEqual([true, true]);
  expect(() => callbacks.registerSave('json', () => '')).toThrow(taken);
  expect(() => callbacks.registerRestore('json', () => {})).toThrow(taken);

  const invalid = expect.objectContaining({ code: 'INVALID_ARGUMENT' });
  for (const extension of ['', 'a/b', '.json', 'wt-weights', 'x'.repeat(64), 7]) {
    expect(() => callbacks.registerSave(extension, () => '')).toThrow(invalid);
  }
  expect(() => callbacks.registerRestore('txt', 'text')).toThrow(invalid);
});

test('content is stored as <id>.<extension>, and restored where its file exists', async () => {
  const model = await newModel();
  const contents = {
    txt: (id) => `é ${id}`,
    view: () => new TextEncoder().encode('[bytes]').subarray(1, 6),
    'later.bin': async () => new TextEncoder().encode('buffer').buffer,
    empty: () => '',
  };
  for (const [extension, save] of Object.entries(contents)) model.checkpointCallbacks.registerSave(extension, save);
  await fit(model, {}, { everySteps: 15 });
  expect([store.text('run/ckpt-15.txt'), store.text('run/ckpt-20.txt')]).toEqual(['é ckpt-15', 'é ckpt-20']);

  const exported = await checkpoints.export('run', { store });
  store = new MemoryStore();
  await checkpoints.import(exported, { store });
  expect(await restoredBy([...Object.keys(contents), 'absent'])).toEqual({
    txt: ['ckpt-20', 'é ckpt-20'],
    view: ['ckpt-20', 'bytes'],
    'later.bin': ['ckpt-20', 'buffer'],
    empty: ['ckpt-20', ''],
  });
  expect(warnings).toEqual([]);
});

test("a save callback sees the steps and weights of its checkpoint's own step", async () => {
  const model = await newModel();
  let lastStep;
  model.checkpointCallbacks.registerSave('txt', async () => `${lastStep} ${await bitsOf(model)}`);
  await fit(model, { onStep: ({ step }) => (lastStep = step) }, { everySteps: 13 });
  expect(store.text('run/ckpt-13.txt')).toBe(`13 ${(await runSample({ maxSteps: 13 })).bits}`);
});

test('training waits for the restore callbacks', async () => {
  const first = await newModel();
  first.checkpointCallbacks.registerSave('txt', () => '');
  await fit(first, { epochs: 1 });
  const [model, events] = [await newModel(), []];
  model.checkpointCallbacks.registerRestore('txt', async () => events.push(await bitsOf(model)));
  await fit(model, { maxSteps: 6, onStep: ({ step }) => events.push(step) });
  expect(events).toEqual([await bitsOf(first), 6]);
});

describe('late registration', () => {
  test('a restore callback fires at once, even if its checkpoint has been pruned', async () => {
    const first = await newModel();
    first.checkpointCallbacks.registerSave('txt', (id) => `from ${id}`);
    await fit(first, { epochs: 1 });
    const model = await newModel();
    await fit(model, {}, { keep: 1 });
    expect(store.ids).toEqual(['ckpt-20']);

    const calls = [];
    await model.checkpointCallbacks.registerRestore('txt', (id, bytes) => calls.push([id, decode(bytes)]));
    await model.checkpointCallbacks.registerRestore('absent', (id) => calls.push(id));
    expect(calls).toEqual([['ckpt-5', 'from ckpt-5']]);
  });

  test('a save callback fires at once, and its content joins that checkpoint', async () => {
    const model = await newModel();
    await fit(model);
    await model.checkpointCallbacks.registerSave('txt', (id) => `late for ${id}`);
    expect(await restoredBy(['txt'])).toEqual({ txt: ['ckpt-20', 'late for ckpt-20'] });
  });

  test('it does so in the middle of a run too', async () => {
    const model = await newModel();
    const onEpoch = ({ epoch }) => epoch === 2 && model.checkpointCallbacks.registerSave('txt', (id) => id);
    await fit(model, { onEpoch }, { everySteps: 7, keep: 9 });
    expect(store.ids.map((id) => store.text(`run/${id}.txt`))).toEqual(['ckpt-7', 'ckpt-14', 'ckpt-20']);
  });

  test('content that exists is left as it is', async () => {
    const [model, twin] = [await newModel(), await newModel()];
    await fit(model, { epochs: 1 });
    // Both models now save a ckpt-20 of the one run, and the twin's has the content.
    const start = new Map(store.files);
    await fit(model);
    store.files = start;
    twin.checkpointCallbacks.registerSave('txt', () => 'first');
    await fit(twin);

    const calls = [];
    await model.checkpointCallbacks.registerSave('txt', (id) => (calls.push(id), 'second'));
    expect([calls, warnings]).toEqual([['ckpt-20'], []]);
    expect(await restoredBy(['txt'])).toEqual({ txt: ['ckpt-20', 'first'] });
  });

  test('a failure to add it leaves the checkpoint whole', async () => {
    const model = await newModel();
    await fit(model);
    store.intercept = (operation, key, perform) =>
      operation === 'put' && key.endsWith('manifest') ? Promise.reject(new Error('no room')) : perform();
    await model.checkpointCallbacks.registerSave('txt', () => 'late');
    expect(await restoredBy(['txt'])).toEqual({});
    expect(warnings).toEqual([expect.stringMatching(/"txt" content was not added to ckpt-20.*no room/)]);
  });

  test('it does not bring back a run that was deleted', async () => {
    const model = await newModel();
    await fit(model);
    await checkpoints.delete('run', { store });
    await model.checkpointCallbacks.registerSave('txt', () => 'late');
    expect([store.ids, warnings]).toEqual([[], [expect.stringContaining('no longer in the store')]]);
  });

  test('a callback may register another, and wait for that', async () => {
    const model = await newModel();
    const callbacks = model.checkpointCallbacks;
    callbacks.registerSave('outer', async () => (await callbacks.registerSave('inner', () => 'within'), 'without'));
    await fit(model);
    await model.dispose();

    const [next, restored] = [await newModel(), []];
    next.checkpointCallbacks.registerRestore('outer', async (_, bytes) => {
      await next.checkpointCallbacks.registerRestore('inner', (_, bytes) => restored.push(decode(bytes)));
      restored.push(decode(bytes));
    });
    await fit(next);
    expect([restored, warnings]).toEqual([['within', 'without'], []]);
  });
});

describe.each([
  ['throws', () => JSON.parse('{'), 'JSON'],
  ['rejects', () => Promise.reject(new Error('not today')), 'not today'],
  ['hangs', never, 'no answer in 1 s'],
])('a callback that %s gives a warning, and costs only its own content', (_, faulty, reason) => {
  test('in a save', async () => {
    const model = await newModel();
    model.checkpointCallbacks.registerSave('bad', faulty);
    model.checkpointCallbacks.registerSave('good', () => 'kept');
    expect(await fit(model, {}, { callbackSeconds: 1 })).not.toHaveProperty('checkpointError');
    expect(await restoredBy(['bad', 'good'])).toEqual({ good: ['ckpt-20', 'kept'] });
    expect(warnings).toEqual([expect.stringMatching(`save callback for "bad" failed.*${reason}`)]);
  });

  test('in a restore', async () => {
    const [first, model, restored] = [await newModel(), await newModel(), []];
    for (const extension of ['bad', 'good']) first.checkpointCallbacks.registerSave(extension, () => 'kept');
    await fit(first, { epochs: 1 });
    model.checkpointCallbacks.registerRestore('bad', faulty);
    model.checkpointCallbacks.registerRestore('good', (_, bytes) => restored.push(decode(bytes)));
    expect(await fit(model, {}, { callbackSeconds: 1 })).toMatchObject({ resumedFrom: 5, steps: TOTAL_STEPS });
    expect([restored, warnings]).toEqual([
      ['kept'],
      [expect.stringMatching(`restore callback for "bad" failed.*${reason}`)],
    ]);
  });
});

test('a very long time-out is not taken for none', async () => {
  const model = await newModel();
  model.checkpointCallbacks.registerSave('txt', () => new Promise((resolve) => setTimeout(resolve, 20, 'slow')));
  await fit(model, {}, { callbackSeconds: 1e9 });
  expect(store.text('run/ckpt-20.txt')).toBe('slow');
});

test('content of another type is named in a warning', async () => {
  const model = await newModel();
  model.checkpointCallbacks.registerSave('json', () => ({ forgot: 'JSON.stringify' }));
  await fit(model);
  expect(warnings).toEqual([expect.stringContaining('It must give a string or bytes, but gave an object')]);
});

test('a callback that once hung does not keep a later registration from being awaited', async () => {
  const model = await newModel();
  model.checkpointCallbacks.registerSave('bad', never);
  await fit(model, {}, { callbackSeconds: 1 });
  await model.checkpointCallbacks.registerSave('txt', () => 'late');
  expect(store.text('run/ckpt-20.txt')).toBe('late');
});

test('an abort inside a save callback lets that save finish', async () => {
  const [model, controller] = [await newModel(), new AbortController()];
  model.checkpointCallbacks.registerSave('txt', () => (controller.abort('enough'), 'last words'));
  await expect(fit(model, { signal: controller.signal }, { everySteps: 3 })).rejects.toBe('enough');
  expect(await restoredBy(['txt'])).toEqual({ txt: ['ckpt-3', 'last words'] });
});
