// A model as one safetensors file, with its graph in the metadata. docs/formats.md describes it.

import { hasCode, reasonOf, WasmTrainError } from '../base/errors.js';
import { integerFrom, record, rule, seedOption } from '../base/options.js';
import type { WeightType } from '../base/shape.js';
import { readGraphSpec, type GraphSpec } from '../graph/spec.js';
import type { Safetensors } from './safetensors.js';
import { weightTypes } from './weight-types.js';

const KEY = 'wasmtrain';
/** Version 2 adds `types`, and is written only for a model that needs them. */
const VERSION = 2;

const FILE_PREFIX = '@files/';

/** Files by name that travel with a model, such as its tokenizer's. */
export type Files = Map<string, Uint8Array<ArrayBuffer>>;

/** Callers write exported files under these names, so none may lead out of a folder. */
export const fileName = rule<string>('a path inside the model', (name) =>
  /^(\w[\w.-]*\/)?\w[\w.-]*$/.test(name as string),
);

export interface ModelHeader {
  graph: GraphSpec;
  /** With `updates`, the random state: a loaded model trains on as the saved one would. */
  seed: number;
  updates: number;
  /** Of the weights that are float16 or quantized, those that the file leaves out included. */
  types?: Record<string, WeightType>;
  /** What a task needs besides its model, such as labels and preprocessing. The task checks it. */
  task?: Record<string, unknown>;
}

export function encodeModelHeader(
  header: ModelHeader,
  weights: { name: string; dtype: WeightType }[],
): Record<string, string> {
  const typed = weights.filter(({ dtype }) => dtype !== 'float32' && dtype !== 'bfloat16');
  const types = typed.length > 0 ? Object.fromEntries(typed.map(({ name, dtype }) => [name, dtype])) : undefined;
  // "pt" tells other readers that the layouts are PyTorch's.
  return { format: 'pt', [KEY]: JSON.stringify({ version: types ? VERSION : 1, ...header, types }) };
}

/** Each file is a tensor of bytes, since the header has no room for it. */
export function fileTensors(files: Files): { name: string; dtype: string; shape: number[] }[] {
  return [...files].map(([name, bytes]) => ({ name: FILE_PREFIX + name, dtype: 'U8', shape: [bytes.length] }));
}

export async function readFiles({ source, tensors }: Safetensors): Promise<Files> {
  const files: Files = new Map();
  for (const [name, { offset, byteLength }] of tensors) {
    if (!name.startsWith(FILE_PREFIX)) continue;
    const file = fileName(name.slice(FILE_PREFIX.length), 'The name of a file in it');
    files.set(file, await source.read(offset, byteLength));
  }
  return files;
}

export function decodeModelHeader({ source, metadata }: Safetensors): ModelHeader {
  const json = metadata.get(KEY);
  if (json === undefined) {
    throw new WasmTrainError(
      'BAD_FILE',
      `${source.name} has no wasmtrain graph. Model files come from save(); a hub model loads with fromPretrained.`,
    );
  }
  try {
    const fields = record(JSON.parse(json), 'The metadata');
    const version = integerFrom(1)(fields.version, 'version');
    if (version > VERSION) {
      const message = `${source.name} has format version ${version}, and this wasmtrain reads up to ${VERSION}. Update it.`;
      throw new WasmTrainError('UNSUPPORTED', message);
    }
    return {
      graph: readGraphSpec(fields.graph),
      seed: seedOption(fields.seed, 'seed'),
      updates: integerFrom(0, Number.MAX_SAFE_INTEGER)(fields.updates, 'updates'),
      types: weightTypes(fields.types ?? {}, 'types'),
      task: fields.task === undefined ? undefined : record(fields.task, 'task'),
    };
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED')) throw error;
    throw new WasmTrainError('BAD_FILE', `${source.name} has a damaged graph: ${reasonOf(error)}.`);
  }
}
