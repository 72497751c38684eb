// What a user does between two reloads. It loads in Node and in a page, and `place` says where the store and the
// pretrained encoder are. A visit that is `cut` returns while its run hangs, and leaves the rest to the reload.

import { checkpoints, layers, loadModel, sequential } from 'wasmtrain';
import { readCsv, TableModel } from 'wasmtrain/table';
import { TextClassifier } from 'wasmtrain/text';
import { abortAfterEpoch, bitsOf, fitSample, pushAll, sampleData, sampleList } from './sample-run.js';
import { sampleModel, streamSample } from './sample-run.js';

const name = 'run';
const forEver = () => new Promise(() => {});
const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
const codeOf = (error) => (error.name === 'WasmTrainError' ? error.code : error.name);

export async function list({ store }) {
  return checkpoints.list({ store });
}

/**
 * Makes `fits` on one model. Each has the seed of its `data`, and the checkpoint unless it is `bare`. In its second
 * epoch it may be `cut` or `cancelled`.
 */
export async function script({ store }, fits, { seed, loaded } = {}) {
  let model = await sampleModel({ seed });
  if (loaded) {
    await fitSample(model, { epochs: 1 }, sampleData(loaded));
    model = await loadModel(await model.save());
  }
  const results = [];
  for (const { data = 1, bare, cut, cancelled, ...options } of fits) {
    const checkpoint = bare ? undefined : { name, store, everySteps: cut && 7 };
    const outcome = await new Promise((resolve) => {
      const ending = cancelled
        ? abortAfterEpoch(2)
        : { onEpoch: ({ epoch }) => cut && epoch === 2 && (resolve(), forEver()) };
      fitSample(model, { checkpoint, ...ending, ...options }, sampleData(data)).then(
        ({ resumedFrom }) => resolve({ resumedFrom }),
        (error) => resolve({ error: codeOf(error) }),
      );
    });
    if (!outcome) break;
    results.push({ ...outcome, bits: await bitsOf(model) });
  }
  return results;
}

/** Exports a run half-way, finishes it, and imports that file. */
export async function importOlder({ store }) {
  await script({ store }, [{ cancelled: true }], { seed: 1 });
  const older = await checkpoints.export(name, { store });
  const [finished] = await script({ store }, [{}], { seed: 1 });
  return { finished, imported: await checkpoints.import(older, { store }) };
}

/** Each stream pushes the samples from `first` on, and one that `asks` leaves out those that it has already. */
export async function streams({ store }, list) {
  const model = await sampleModel();
  const results = [];
  for (const { first = 0, asks, bare } of list) {
    const trainer = streamSample(model, {
      trainSamples: 16,
      validSamples: 0,
      checkpoint: bare ? undefined : { name, store },
    });
    const pushed = asks ? (await trainer.status()).pushed : 0;
    await pushAll(trainer, sampleList().slice(first + pushed, first + 16));
    results.push({ resumedFrom: (await trainer.done).resumedFrom, bits: await bitsOf(model) });
  }
  return results;
}

/** Like `script`, for a task. Each fit has its `examples`. */
export async function teach({ store, encoder }, fits, { seed, target } = {}) {
  const settings = { seed, threads: 1 };
  const task = await (target
    ? TableModel.create({ target, ...settings })
    : TextClassifier.fromPretrained(encoder, settings));
  const results = [];
  for (const { examples, bare, cancelled, ...options } of fits) {
    const checkpoint = bare ? undefined : { name, store };
    const outcome = await task
      .fit(examples, { epochs: 3, checkpoint, ...(cancelled && abortAfterEpoch(1)), ...options })
      .then(
        ({ resumedFrom }) => ({ resumedFrom }),
        (error) => ({ error: codeOf(error) }),
      );
    results.push({ ...outcome, labels: task.labels, bits: await bitsOf(task.model) });
  }
  return results;
}

/** Tunes a head, and counts the texts that go through the encoder. If it is `cut`, the engine hears of `cut` at most. */
export async function tuneHead({ store, encoder }, examples, { cut = Infinity, bare } = {}) {
  const task = await TextClassifier.fromPretrained(encoder, { seed: 1, threads: 1 });
  const { engine } = task.model.session;
  const call = engine.call.bind(engine);
  let computed = 0;
  engine.call = async (command, ...rest) => {
    if (command !== 'predict') return call(command, ...rest);
    if (computed >= cut) await forEver();
    const outputs = await call(command, ...rest);
    computed += outputs[0].shape[0];
    return outputs;
  };
  const running = task.fit(examples, { tune: 'head', epochs: 1, checkpoint: bare ? undefined : { name, store } });
  if (cut === Infinity) await running;
  else while ((await list({ store })).length === 0) await pause();
  return { computed, bits: await bitsOf(task.model) };
}

export function remove({ store }) {
  return checkpoints.delete(name, { store });
}

/** Trains without end and with default options, until there is a checkpoint. */
export async function trainUntilSaved({ store }) {
  void fitSample(await sampleModel(), {
    epochs: 1e6,
    checkpoint: { name, store, everySeconds: undefined },
    onEpoch: pause,
  });
  const began = performance.now();
  while ((await list({ store })).length === 0) await pause();
  return (performance.now() - began) / 1000;
}

export async function stopAtOnce({ store }) {
  const model = await sampleModel();
  return fitSample(model, { epochs: 1e6, checkpoint: { name, store }, onEpoch: () => model.stop() });
}

/** Fits a line at each of the learning rates in turn. */
export async function fitLine({ store }, learningRates) {
  const stack = [layers.dense({ units: 8, activation: 'relu' }), layers.dense({ units: 1 })];
  const model = await sequential({ shape: [1] }, stack, { seed: 1, threads: 1 });
  const x = Float32Array.from({ length: 64 }, (_, index) => index / 16 - 2);
  const data = { x, y: x.map((value) => 3 * value + 1) };
  const results = [];
  for (const learningRate of learningRates) {
    const options = { loss: 'mse', epochs: 100, optimizer: { type: 'sgd', learningRate }, checkpoint: { name, store } };
    const error = await model.fit(data, options).then(() => undefined, codeOf);
    results.push({ error, ...(await model.evaluate(data)), bits: await bitsOf(model) });
  }
  return results;
}

/** Aborts a run whose store never answers a `put`. */
export async function abortWithStuckStore() {
  const store = { get: async () => undefined, put: forEver, delete: async () => {}, list: async () => [] };
  const model = await sampleModel();
  const warnings = [];
  const options = { checkpoint: { name, store, everySteps: 5 }, onWarning: ({ message }) => warnings.push(message) };
  const error = await fitSample(model, { ...options, ...abortAfterEpoch(1) }).catch(codeOf);
  return { error, warnings, steps: (await fitSample(model)).steps };
}

/** Gives what each call that reports progress comes to when `onProgress` rejects. */
export async function rejectProgress({ encoder, download }, examples, rows) {
  const options = { onProgress: () => Promise.reject(new Error('no progress')) };
  const texts = await TextClassifier.fromPretrained(encoder, { threads: 1 });
  const table = await TableModel.create({ target: 'kind', threads: 1 });
  await texts.fit(examples, { epochs: 1 });
  const calls = {
    features: () => texts.fit(examples, options),
    evaluate: () => texts.evaluate(examples, options),
    table: () => table.fit(rows, options),
    csv: () => readCsv('a,b\n1,2\n', options),
    download: () => loadModel(download, options),
  };
  const outcomes = {};
  for (const [call, make] of Object.entries(calls))
    outcomes[call] = await make().then(
      () => 'resolved',
      ({ message }) => message,
    );
  return outcomes;
}

/** Drops a model and a task, and a second model while it trains. `collect` collects garbage, and counts the workers. */
export async function drop({ encoder }, collect) {
  let finish;
  const held = new Promise((resolve) => (finish = resolve));
  const kept = await sampleModel();
  await (async () => {
    const model = await sampleModel();
    await fitSample(model, { onWarning: () => model.stop() });
    await (await TextClassifier.fromPretrained(encoder, { threads: 1 })).embed('a cat');
  })();
  const running = sampleModel().then((model) => fitSample(model, { onEpoch: () => held }));
  while (collect() > 2) await pause();
  finish();
  const { steps } = await running;
  while (collect() > 1) await pause();
  return [steps, (await fitSample(kept)).steps];
}
