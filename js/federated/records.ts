// The records in a message: arrays and a config from the server, and arrays and metrics in reply.

import { decodeText, encodeText, joinBytes } from '../base/bytes.js';
import { decodeMessage, encodeMessage } from '../formats/protobuf.js';
import { makeObject, type FlowerObject } from './objects.js';
import { VALUE_RECORD } from './schemas.js';

type Scalar = number | boolean | string | Uint8Array;

/** The ConfigRecord of a message. */
export type RoundConfig = Record<string, Scalar | Scalar[]>;

export interface FlowerArray {
  dtype: string;
  shape: number[];
  npy: Uint8Array;
}

export interface Instruction {
  /** What the server calls its ArrayRecord, which the reply calls the same. */
  arraysKey: string;
  arrays: Map<string, FlowerArray>;
  /** All its ConfigRecords as one, and what it calls them. */
  config: RoundConfig;
  configNames: string[];
}

/** Flower's own chunks are 5 MiB. These are under the 1 MiB that a proxy such as nginx lets through by default. */
const CHUNK_BYTES = 1_000_000;

/** FedAvg weights each reply by this metric. */
const EXAMPLES = 'num-examples';

const encodeJson = (value: unknown): Uint8Array => encodeText(JSON.stringify(value));

/** The body of a dictionary gives the id of the child for each key. */
function readDictionary({ kind, body, children }: FlowerObject): [string, FlowerObject][] {
  const byId = new Map(children.map((child) => [child.id, child]));
  return Object.entries(JSON.parse(decodeText(body)) as Record<string, string>).map(([key, id]) => {
    const child = byId.get(id);
    if (!child) throw new Error(`its ${kind} lacks "${key}"`);
    return [key, child];
  });
}

function makeDictionary(kind: string, entries: [string, FlowerObject][]): Promise<FlowerObject> {
  const ids = Object.fromEntries(entries.map(([key, { id }]) => [key, id]));
  const children = entries.map(([, child]) => child);
  return makeObject(kind, encodeJson(ids), children);
}

function readArray({ body, children }: FlowerObject): FlowerArray {
  const fields = JSON.parse(decodeText(body)) as { dtype: string; shape: number[]; arraychunk_ids: number[] };
  const npy = joinBytes(fields.arraychunk_ids.map((place) => children[place].body));
  return { dtype: fields.dtype, shape: fields.shape, npy };
}

async function makeArray({ dtype, shape, npy }: FlowerArray): Promise<FlowerObject> {
  const chunks: FlowerObject[] = [];
  for (let first = 0; first < npy.length; first += CHUNK_BYTES) {
    chunks.push(await makeObject('ArrayChunk', npy.subarray(first, first + CHUNK_BYTES)));
  }
  // Equal chunks are one child.
  const ids = [...new Set(chunks.map(({ id }) => id))];
  const places = chunks.map(({ id }) => ids.indexOf(id));
  return makeObject('Array', encodeJson({ dtype, shape, stype: 'numpy.ndarray', arraychunk_ids: places }), chunks);
}

function readConfig({ body }: FlowerObject): [string, RoundConfig[string]][] {
  return decodeMessage(VALUE_RECORD, body).items.map(({ key = '', value = {} }) => {
    const [given] = Object.values<Scalar | { values: Scalar[] }>(value);
    return [key, typeof given === 'object' && !ArrayBuffer.isView(given) ? given.values : given];
  });
}

/** Throws a plain error if `message` is malformed. */
export function readInstruction(message: FlowerObject): Instruction {
  const records = message.children.flatMap(readDictionary);
  const arrayRecords = records.filter(([, { kind }]) => kind === 'ArrayRecord');
  const [arraysKey = 'arrays', chosen] = arrayRecords.find(([key]) => key === 'arrays') ?? arrayRecords[0] ?? [];
  const configs = records.filter(([, { kind }]) => kind === 'ConfigRecord');
  const arrays = chosen ? readDictionary(chosen) : [];
  return {
    arraysKey,
    arrays: new Map(arrays.map(([name, array]) => [name, readArray(array)])),
    config: Object.fromEntries(configs.flatMap(([, each]) => readConfig(each))),
    configNames: configs.map(([name]) => name),
  };
}

export interface Outcome {
  examples: number;
  metrics: Record<string, number>;
  /** After training. */
  arrays?: Map<string, FlowerArray>;
}

export async function makeContent({ examples, metrics, arrays }: Outcome, arraysKey: string): Promise<FlowerObject> {
  const items = [
    ...Object.entries(metrics).map(([key, double]) => ({ key, value: { double } })),
    { key: EXAMPLES, value: { integer: examples } },
  ];
  const records: [string, FlowerObject][] = [
    ['metrics', await makeObject('MetricRecord', encodeMessage(VALUE_RECORD, { items }))],
  ];
  if (arrays) {
    const entries: [string, FlowerObject][] = [];
    for (const [name, array] of arrays) entries.push([name, await makeArray(array)]);
    records.push([arraysKey, await makeDictionary('ArrayRecord', entries)]);
  }
  return makeDictionary('RecordDict', records);
}
