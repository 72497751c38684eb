import { describe, invalid, WasmTrainError } from '../../base/errors.js';
import { isRecord, readOptions, signal } from '../../base/options.js';
import { volume } from '../../base/shape.js';
import { AS_PREDICT, type Conventions } from '../../formats/onnx/export/conventions.js';
import { translate, type Snapshot } from '../../formats/onnx/export/translate.js';
import { IR_VERSION, OPSET } from '../../formats/onnx/export/writer.js';
import { MODEL } from '../../formats/onnx/messages.js';
import { encodeMessage } from '../../formats/protobuf.js';
import { mergesOf, withoutAdapter } from '../../graph/lora.js';
import { weightsOf } from '../../graph/spec.js';
import { Model, type CallOptions } from '../model.js';
import type { Session } from '../session.js';
import { readMerged } from './read-weights.js';

interface Exportable {
  /** What a program needs beside a task's model, to feed it and to read its answers. */
  describeForExport?(): Record<string, string>;
}

/** A protocol buffer holds 2 GiB, of which this leaves some to the graph and the metadata. */
const MOST_WEIGHT_BYTES = 2e9;

/** The model as it is now, with any adapter merged into copies of the weights. The caller has the turn. */
async function takeSnapshot(session: Session, signal: AbortSignal): Promise<Snapshot> {
  const { weightShapes } = session.network;
  const merges = mergesOf(session.network.graph.spec, weightShapes);
  const graph = merges.length > 0 ? withoutAdapter(session.network.graph) : session.network.graph;
  const names = weightsOf(graph.spec).map(({ name }) => name);
  const bytes = names.reduce((sum, name) => sum + 4 * volume(weightShapes.get(name) ?? []), 0);
  if (bytes > MOST_WEIGHT_BYTES) {
    const message = `The weights take ${(bytes / 1e9).toFixed(1)} GB as float32, and an ONNX file holds 2 GB. Use save.`;
    throw new WasmTrainError('UNSUPPORTED', message);
  }
  const facts = await session.engine.call('describeValues', [session.network.program(graph), false], { signal });
  return {
    spec: graph.spec,
    shapes: facts.map(({ shape }) => shape),
    weights: await readMerged(session, names, merges, signal),
  };
}

/** The caller has the turn. */
export async function encodeOnnx(session: Session, signal: AbortSignal, conventions: Conventions, metadata = {}) {
  return encodeMessage(MODEL, {
    irVersion: IR_VERSION,
    producerName: 'wasmtrain',
    graph: translate(await takeSnapshot(session, signal), conventions),
    opsets: [{ domain: '', version: OPSET }],
    metadata: Object.entries<string>(metadata).map(([key, value]) => ({ key, value })),
  });
}

/**
 * An ONNX file that takes and gives what the model's `predict` does, for a batch of any size. A task's is that of its
 * `model`, with its labels and preprocessing in the metadata.
 */
export async function exportOnnx(
  source: Model<unknown> | { readonly model: Model<unknown> },
  options?: CallOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  const model: unknown = source instanceof Model || !isRecord(source) ? source : source.model;
  if (!(model instanceof Model))
    throw invalid(`exportOnnx takes a model or a task, but was given ${describe(source)}.`);
  const { session } = model;
  return session.calls.read(readOptions(options, { signal }, 'exportOnnx').signal, (job) =>
    encodeOnnx(session, job.signal, AS_PREDICT, (source as Exportable).describeForExport?.()),
  );
}
