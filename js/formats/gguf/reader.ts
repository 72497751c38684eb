import type { ByteSource } from '../../base/bytes.js';
import { describe, WasmTrainError } from '../../base/errors.js';
import { bytesPerValue, showShape, volume, type WeightType } from '../../base/shape.js';
import { Slices } from '../csv/slices.js';
import { suitsRows } from '../weight-types.js';
import { Cursor, Damage } from './cursor.js';
import { MAGIC, roundUp, TENSOR_TYPES, USUAL_ALIGNMENT, VERSION, type TensorInfo } from './layout.js';

const OLDEST_VERSION = 2;
const MOST_ENTRIES = 1 << 14;
const MOST_AXES = 4;
/** All of WebAssembly's memory. */
const LARGEST_FILE = 2 ** 32;

const DTYPES = new Map(Object.entries(TENSOR_TYPES).map(([dtype, number]) => [number, dtype as WeightType]));

/** For messages. */
const OTHER_TYPES = new Map(
  Object.entries({
    Q2_K: [10],
    Q3_K: [11],
    'an IQ type': [16, 17, 18, 19, 20, 21, 22, 23, 29],
    'a ternary type': [34, 35],
    MXFP4: [39],
  }).flatMap(([title, numbers]) => numbers.map((number) => [number, title] as const)),
);

export interface GgufTensor extends TensorInfo {
  /** From the start of the file. */
  offset: number;
  byteLength: number;
}

export interface Gguf {
  source: ByteSource;
  /** Numbers of every width are numbers here. Nothing about them is checked. */
  metadata: Map<string, unknown>;
  tensors: Map<string, GgufTensor>;
}

export function checkGgufSize(name: string, size: number): void {
  if (size <= LARGEST_FILE) return;
  const message = `${name} has ${(size / 1e9).toFixed(1)} GB, and WebAssembly can hold 4.3 GB. Choose a smaller model, or a type of fewer bits.`;
  throw new WasmTrainError('OUT_OF_MEMORY', message);
}

async function readStart(cursor: Cursor): Promise<void> {
  const magic = await cursor.text(MAGIC.length);
  if (magic !== MAGIC)
    throw new Damage(`it starts with ${describe(magic.replace(/[^ -~]/g, '.'))}, and not with "GGUF"`);
  const version = await cursor.uint32();
  if (version >= OLDEST_VERSION && version <= VERSION) return;
  const message = `${cursor.source.name} has GGUF version ${version}, or is big-endian. Versions 2 and 3 can be read.`;
  throw new WasmTrainError('UNSUPPORTED', message);
}

/** Its offset is still from the start of the data. */
async function readTensor(cursor: Cursor, name: string): Promise<GgufTensor> {
  const title = `the tensor ${describe(name)}`;
  const axes = await cursor.uint32();
  if (axes > MOST_AXES) throw new Damage(`${title} claims ${axes} axes`);
  const shape: number[] = [];
  while (shape.length < axes) shape.unshift(await cursor.uint64());
  const type = await cursor.uint32();
  const dtype = DTYPES.get(type);
  if (!dtype) {
    const message = `${cursor.source.name} has ${describe(name)} as ${OTHER_TYPES.get(type) ?? `type ${type}`}. Choose its Q4_K_M, Q4_0, Q5_K_M, Q6_K, Q8_0 or F16 file.`;
    throw new WasmTrainError('UNSUPPORTED', message);
  }
  if (volume(shape) === 0 || !suitsRows(dtype, shape)) {
    throw new Damage(`${title} cannot be ${dtype} with the shape ${showShape(shape)}`);
  }
  return { name, dtype, shape, offset: await cursor.uint64(), byteLength: volume(shape) * bytesPerValue(dtype) };
}

async function readNamed<T>(
  cursor: Cursor,
  count: number,
  read: (name: string) => Promise<T>,
): Promise<Map<string, T>> {
  const entries = new Map<string, T>();
  while (entries.size < count) {
    const name = await cursor.text();
    if (entries.has(name)) throw new Damage(`it has ${describe(name)} twice`);
    entries.set(name, await read(name));
  }
  return entries;
}

/** No two share bytes, so a file cannot claim more memory than it has data. */
function placeTensors({ source, metadata, tensors }: Gguf, headerEnd: number): void {
  const alignment = metadata.get('general.alignment') ?? USUAL_ALIGNMENT;
  if (typeof alignment !== 'number' || alignment < 1 || !Number.isInteger(Math.log2(alignment))) {
    throw new Damage(`its alignment is ${describe(alignment)}`);
  }
  const dataStart = roundUp(headerEnd, alignment);
  let end = 0;
  for (const tensor of [...tensors.values()].sort((a, b) => a.offset - b.offset)) {
    const title = `the tensor ${describe(tensor.name)}`;
    if (tensor.offset % alignment !== 0) throw new Damage(`${title} is not aligned`);
    tensor.offset += dataStart;
    if (tensor.offset < end) throw new Damage(`${title} overlaps another`);
    end = tensor.offset + tensor.byteLength;
    if (end > source.size) throw new Damage(`it is truncated: ${title} ends at byte ${end}, of ${source.size}`);
  }
}

/** Reads the header, and checks it against the size of the file. */
export async function openGguf(source: ByteSource, signal?: AbortSignal): Promise<Gguf> {
  checkGgufSize(source.name, source.size);
  const cursor = new Cursor(source, new Slices(signal));
  try {
    await readStart(cursor);
    const tensorCount = await cursor.count('tensors', MOST_ENTRIES);
    const entryCount = await cursor.count('entries of metadata', MOST_ENTRIES);
    const metadata = await readNamed(cursor, entryCount, async () => cursor.value(await cursor.uint32()));
    const file = {
      source,
      metadata,
      tensors: await readNamed(cursor, tensorCount, (name) => readTensor(cursor, name)),
    };
    placeTensors(file, cursor.offset);
    return file;
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    throw new WasmTrainError('BAD_FILE', `${source.name} is not a valid GGUF file: ${error.message}. Get a new copy.`);
  }
}
