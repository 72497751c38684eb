// Everything that a page can ask of its engine. The page's side takes its types from this table.

import { WasmTrainError } from '../base/errors.js';
import { checksum } from '../core/scope.js';
import type { RendezvousKey } from '../distributed/factories.js';
import type { GraphSpec } from '../graph/spec.js';
import type { Call } from './call.js';
import { estimateMemory } from './estimate.js';
import { generate } from './generation.js';
import { evaluate, predict } from './inference.js';
import { exportWeights, mergeWeights } from './merging.js';
import type { NetworkInfo } from './network.js';
import { appendPhoto, identifyPhoto } from './photos.js';
import { profile } from './profiler.js';
import { pushSample } from './queue.js';
import { Run, type FitRequest } from './run.js';
import type { Batch, Block, ColumnSpec, ImageColumnSpec } from './samples.js';
import { describeValues } from './summary.js';
import type { TrainRequest } from './trainer.js';
import { encodeWeights, getWeights, hashWeights, setWeights, writeWeight } from './weights.js';

export const commands = {
  /** Makes `graph` the model. Weights that it names without an initializer keep their values. */
  define(call: Call, graph: GraphSpec): Promise<NetworkInfo> {
    const { engine } = call;
    return engine.turns.take(() => {
      engine.forgetCompiled();
      return engine.network.define(call, graph);
    }, call.signal);
  },

  /** A weight trains at its rate times the learning rate, and 0 freezes it. */
  setRates({ engine }: Call, rates: Map<string, number>): Promise<void> {
    return engine.turns.take(() => {
      if (engine.network.hasRates(rates)) return;
      engine.forgetCompiled();
      engine.network.setRates(rates);
    });
  },

  setUpdates({ engine }: Call, updates: number): void {
    engine.core.wasm.wt_store_set_updates(engine.network.store, updates);
  },

  updates({ engine }: Call): number {
    return engine.network.updates;
  },

  listWeights({ engine }: Call) {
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

  appendSamples({ engine }: Call, id: number, column: ColumnSpec, batch: Batch): void {
    engine.samples(id).append(column, batch);
  },

  /** Gives a set its column of photos before it has any. */
  expectPhotos({ engine }: Call, id: number, column: ImageColumnSpec): void {
    engine.samples(id).images(column);
  },

  appendPhoto,
  identifyPhoto,

  readSamples({ engine, transfer }: Call, id: number, first: number): Block[] {
    const blocks = engine.samples(id).read(first);
    for (const { values } of blocks) transfer.push(values.buffer);
    return blocks;
  },

  writeSamples({ engine }: Call, id: number, blocks: Block[]): void {
    for (const block of blocks) engine.samples(id).write(block);
  },

  releaseSamples({ engine }: Call, id: number): void {
    engine.releaseSamples(id);
  },

  predict,
  evaluate,
  generate,
  profile,

  trainStep(call: Call, request: TrainRequest) {
    return call.engine.turns.take(() => call.engine.stepper.step(call, request), call.signal);
  },

  fit(call: Call, request: FitRequest) {
    const { engine } = call;
    engine.run = new Run(call, request);
    return engine.run.fit().finally(() => (engine.run = undefined));
  },

  stop({ engine }: Call): void {
    engine.run?.stop();
  },

  pushSample,

  closeQueue({ engine }: Call): void {
    engine.run?.queue?.close();
  },

  async serveReplica({ engine, transfer }: Call, key: RendezvousKey): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = await engine.run?.replica?.receive(key);
    if (!bytes) throw new WasmTrainError('NETWORK', `Replica ${key.source} has left the group.`);
    transfer.push(bytes.buffer);
    return bytes;
  },

  abortReplica({ engine }: Call, reason: string): void {
    engine.run?.replica?.abort(reason);
  },

  saveNow({ engine }: Call): void {
    engine.run?.saveNow();
  },

  registerSave({ engine }: Call, extension: string, mayAddLate: boolean): Promise<void> {
    return engine.callbacks.registerSave(extension, mayAddLate);
  },

  registerRestore({ engine }: Call, extension: string): Promise<void> {
    return engine.callbacks.registerRestore(extension);
  },

  checksum({ engine }: Call, content: Uint8Array | string): string {
    return checksum(engine.core, content);
  },

  /** Until it is lifted with `Infinity`, the heap does not grow past `limit`, and programs are planned to fit. */
  limitMemory({ engine }: Call, limit: number): Promise<void> {
    return engine.turns.take(() => {
      engine.programs.clear();
      engine.core.limit = limit;
      engine.promisedBytes = 0;
    });
  },

  estimateMemory,
  describeValues,

  memory({ engine }: Call) {
    return {
      heapBytes: engine.core.memory.buffer.byteLength,
      weightBytes: engine.network.bytes,
      activationBytes: engine.programs.peakBytes,
    };
  },

  /** Lets the pool's threads return, since a browser gives a busy worker seconds to end. */
  close({ engine }: Call): void {
    engine.core.wasm.wt_pool_stop(engine.pool);
  },
};
