// What download-rules.js has an application do. It loads in Node and in a page, and gives only plain data.

import { ImageClassifier } from 'wasmtrain/vision';
import { TextClassifier } from 'wasmtrain/text';

export { clearCache, listCache } from 'wasmtrain';

const PHOTOS = Array.from({ length: 4 }, (_, index) => ({
  input: { data: Uint8Array.from({ length: 90 }, (_, at) => (at * at + index * 101) % 256), width: 6, height: 5 },
  label: index % 2 ? 'odd' : 'even',
}));

/** Changes with any one value, and with their order. */
export const checksum = (data) => data.reduce((sum, value, at) => sum + value * ((at % 97) + 1), 0);

const headerOf = (file) =>
  JSON.parse(new TextDecoder().decode(file.subarray(8, 8 + new DataView(file.buffer).getUint32(0, true))));

/** Tells which publication the task's weights are of, and which its config. */
async function editionOf(task) {
  const { base } = JSON.parse(headerOf(await task.save({ base: 'reference' })).__metadata__.wasmtrain).task;
  const weights = await task.model.getWeights();
  const last = weights['layer4.1.conv2.weight'];
  return { weights: last && checksum(last.data), config: base.configs['config.json'].edition };
}

/** With `stallsAt`, it calls the global `onStall` once that many bytes have come. */
async function using(open, { stallsAt, ...options }, work) {
  const warnings = [];
  const onWarning = ({ code, message }) => warnings.push(`${code}: ${message}`);
  const onProgress = ({ done }) => done === stallsAt && void globalThis.onStall();
  let task;
  try {
    task = await open({ threads: 1, seed: 1, onWarning, onProgress, ...options });
    return { ...(await work(task)), warnings };
  } catch ({ code, message }) {
    return { error: `${code}: ${message}` };
  } finally {
    await task?.dispose();
  }
}

const photos = (source) => (options) => ImageClassifier.fromPretrained(source, options);

export const load = (source, options) => using(photos(source), options, editionOf);

export const loadText = (source, options) =>
  using((all) => TextClassifier.fromPretrained(source, all), options, editionOf);

export const saveByReference = (source, options) =>
  using(photos(source), options, async (task) => ({ file: [...(await task.save({ base: 'reference' }))] }));

export const loadSaved = (file, options) =>
  using((all) => ImageClassifier.load(Uint8Array.from(file), all), options, editionOf);

/** With `isCut`, it is cancelled after its first epoch. */
export const train = (source, options, { isCut, ...settings }) =>
  using(photos(source), options, async (task) => {
    const controller = new AbortController();
    const onEpoch = () => isCut && controller.abort('cut');
    const result = await task
      .fit(PHOTOS, { epochs: 3, signal: controller.signal, onEpoch, ...settings })
      .catch((error) => {
        if (error !== 'cut') throw error;
      });
    return { ...(await editionOf(task)), resumedFrom: result?.resumedFrom };
  });

/** Gives the files of an adapter, as arrays. */
export const makeAdapter = (source, options, maxSteps) =>
  using(photos(source), options, async (task) => {
    await task.fit(PHOTOS, { tune: 'lora', maxSteps });
    const files = Object.entries(await task.exportAdapter()).map(([name, bytes]) => [name, [...bytes]]);
    return { files, scores: await task.predict(PHOTOS[0].input) };
  });

export const useAdapter = (source, options, adapter) =>
  using(photos(source), options, async (task) => {
    await task.loadAdapter(adapter);
    return { scores: await task.predict(PHOTOS[0].input) };
  });
