// A run with every kind of state that a checkpoint must hold: shuffling, dropout, running statistics and Adam's moments.
// It loads in Node and in a page.

import { layers, sequential } from 'wasmtrain';
import { seeded } from './numbers.js';

const SHAPE = [8, 8, 1];
const SAMPLES = 40;
const CLASSES = 3;

export function sampleData(seed = 1) {
  const random = seeded(seed);
  const y = Int32Array.from({ length: SAMPLES }, (_, sample) => sample % CLASSES);
  const x = Uint8Array.from({ length: SAMPLES * SHAPE[0] * SHAPE[1] }, () => 256 * random());
  return { x, y };
}

/** With this many `units` a checkpoint has two parts, and a step is shared between threads. */
export const WIDE = 4096;

export function sampleModel({ units = 4, ...options } = {}) {
  const stack = [
    layers.rescale({ scale: 1 / 255 }),
    layers.conv2d({ name: 'conv', filters: 3, kernelSize: 3, activation: 'relu' }),
    layers.batchNorm({ name: 'norm' }),
    layers.flatten(),
    layers.dense({ name: 'hidden', units, activation: 'relu' }),
    layers.dropout({ rate: 0.25 }),
    layers.dense({ name: 'head', units: CLASSES }),
  ];
  return sequential({ shape: SHAPE }, stack, { seed: 1, threads: 1, ...options });
}

export const EPOCH_STEPS = 5;
export const TOTAL_STEPS = 20;

/** It saves by the clock only if `everySeconds` is there, so that a busy machine changes nothing. */
export function fitSample(model, options = {}, data = sampleData()) {
  const checkpoint = options.checkpoint && { everySeconds: 1e6, ...options.checkpoint };
  return model.fit(data, { loss: 'crossEntropy', batchSize: 8, epochs: 4, ...options, checkpoint });
}

/** The same data, a sample at a time. */
export function sampleList() {
  const { x, y } = sampleData();
  const size = x.length / SAMPLES;
  return Array.from(y, (label, index) => ({ x: x.subarray(index * size, (index + 1) * size), y: label }));
}

/** Four steps to an epoch, the last of them short. */
export function streamSample(model, options = {}) {
  return model.fitStream({
    loss: 'crossEntropy',
    trainSamples: 30,
    validSamples: 10,
    batchSize: 8,
    epochs: 3,
    ...options,
  });
}

export async function pushAll(trainer, samples) {
  for (const sample of samples) await trainer.push(sample);
}

/** Options that abort a run exactly at the end of an epoch. */
export function abortAfterEpoch(last) {
  const controller = new AbortController();
  return { signal: controller.signal, onEpoch: ({ epoch }) => epoch === last && controller.abort() };
}

/** A hash of every bit of the weights and running statistics. */
export async function bitsOf(model) {
  const arrays = Object.values(await model.getWeights()).map(({ data }) => data);
  const hash = await crypto.subtle.digest('SHA-256', await new Blob(arrays).arrayBuffer());
  return Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** Fits a new model, as a page does after a reload. A rejection comes back as `error`, so that it can leave a page. */
export async function runSample(options = {}, modelOptions = {}, data = undefined) {
  const model = await sampleModel(modelOptions);
  const warnings = [];
  const onWarning = ({ code, message }) => warnings.push(`${code}: ${message}`);
  try {
    const outcome = await fitSample(model, { onWarning, ...options }, data).catch(({ name, code, message }) => ({
      error: `${name === 'WasmTrainError' ? code : name}: ${message}`,
    }));
    const checkpointError = outcome.checkpointError?.code;
    return { ...outcome, ...(checkpointError && { checkpointError }), warnings, bits: await bitsOf(model) };
  } finally {
    await model.dispose();
  }
}

/** Gives a test file a function that makes sample models, each of which lasts as long as its test. */
export function useSampleModels() {
  const models = [];
  afterEach(() => Promise.all(models.splice(0).map((model) => model.dispose())));
  return async (options) => {
    const model = await sampleModel(options);
    models.push(model);
    return model;
  };
}
