import { WasmTrainError } from '../base/errors.js';
import type { Commands } from '../protocol/commands.js';
import type { Call } from './call.js';
import { estimateMemory } from './estimate.js';
import { generate } from './generation.js';
import { evaluate, predict } from './inference.js';
import { exportWeights, mergeWeights } from './merging.js';
import { appendPhoto, identifyPhoto } from './photos.js';
import { profile } from './profiler.js';
import { pushSample } from './queue.js';
import { Run } from './run.js';
import { describeValues } from './summary.js';
import { checksum } from './wasm/scope.js';
import { encodeWeights, getWeights, hashWeights, setWeights, writeWeight } from './weights.js';

type Handlers = {
  [Name in keyof Commands]: (
    call: Call,
    ...args: Parameters<Commands[Name]>
  ) => ReturnType<Commands[Name]> | Promise<ReturnType<Commands[Name]>>;
};

export const commands: Handlers = {
  define(call, graph) {
    const { engine } = call;
    return engine.turns.take(() => {
      engine.forgetCompiled();
      return engine.network.define(call, graph);
    }, call.signal);
  },

  setRates({ engine }, rates) {
    return engine.turns.take(() => {
      if (engine.network.hasRates(rates)) return;
      engine.forgetCompiled();
      engine.network.setRates(rates);
    });
  },

  setUpdates({ engine }, updates) {
    engine.core.wasm.wt_store_set_updates(engine.network.store, updates);
  },

  updates({ engine }) {
    return engine.network.updates;
  },

  listWeights({ engine }) {
    return engine.network.parameters.map(({ name, shape, dtype, follows, rate }) => {
      return { kind: 'weight' as const, name, shape, dtype, follows, rate };
    });
  },

  getWeights,
  hashWeights,
  setWeights,
  writeWeight,
  encodeWeights,
  exportWeights,
  mergeWeights,

  appendSamples({ engine }, id, column, batch) {
    engine.samples(id).append(column, batch);
  },

  expectPhotos({ engine }, id, column) {
    engine.samples(id).images(column);
  },

  appendPhoto,
  identifyPhoto,

  readSamples({ engine, transfer }, id, first) {
    const blocks = engine.samples(id).read(first);
    for (const { values } of blocks) transfer.push(values.buffer);
    return blocks;
  },

  writeSamples({ engine }, id, blocks) {
    for (const block of blocks) engine.samples(id).write(block);
  },

  releaseSamples({ engine }, id) {
    engine.releaseSamples(id);
  },

  predict,
  evaluate,
  generate,
  profile,

  trainStep(call, request) {
    return call.engine.turns.take(() => call.engine.stepper.step(call, request), call.signal);
  },

  fit(call, request) {
    const { engine } = call;
    engine.run = new Run(call, request);
    return engine.run.fit().finally(() => (engine.run = undefined));
  },

  stop({ engine }) {
    engine.run?.stop();
  },

  pushSample,

  closeQueue({ engine }) {
    engine.run?.queue?.close();
  },

  async serveReplica({ engine, transfer }, key) {
    const bytes = await engine.run?.replica?.receive(key);
    if (!bytes) throw new WasmTrainError('NETWORK', `Replica ${key.source} has left the group.`);
    transfer.push(bytes.buffer);
    return bytes;
  },

  abortReplica({ engine }, reason) {
    engine.run?.replica?.abort(reason);
  },

  saveNow({ engine }) {
    engine.run?.saveNow();
  },

  registerSave({ engine }, extension, mayAddLate) {
    return engine.callbacks.registerSave(extension, mayAddLate);
  },

  registerRestore({ engine }, extension) {
    return engine.callbacks.registerRestore(extension);
  },

  checksum({ engine }, content) {
    return checksum(engine.core, content);
  },

  limitMemory({ engine }, limit) {
    return engine.turns.take(() => {
      engine.programs.clear();
      engine.core.limit = limit;
      engine.promisedBytes = 0;
    });
  },

  estimateMemory,
  describeValues,

  memory({ engine }) {
    return {
      heapBytes: engine.core.memory.buffer.byteLength,
      weightBytes: engine.network.bytes,
      activationBytes: engine.programs.peakBytes,
    };
  },

  close({ engine }) {
    engine.core.wasm.wt_pool_stop(engine.pool);
  },
};
