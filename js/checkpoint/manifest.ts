// The file that makes a checkpoint real. docs/formats.md describes it.

import { describe, hasCode, reasonOf, WasmTrainError } from '../base/errors.js';
import { arrayOf, boolean, integerFrom, isRecord, readOptions, record, text } from '../base/options.js';
import { checkpointId, chunkSuffix, coreExtension, extensionOf, runName } from './keys.js';

const FORMAT = 'wasmtrain-checkpoint';
const VERSION = 1;
const LARGEST_MANIFEST = 1 << 20;

/** Gives the XXH64 of some bytes or of a text, in hexadecimal. */
export type Hasher = (content: Uint8Array | string) => Promise<string>;

/** A text for each aspect of a run. */
export type Fingerprint = Record<string, string | undefined>;

export interface SavedFile {
  extension: string;
  size: number;
}

export interface ChunkEntry {
  /** What follows the checkpoint's id in the key. */
  suffix: string;
  size: number;
  checksum: string;
}

export interface Manifest {
  name: string;
  id: string;
  /** Higher is newer, among the checkpoints of a name. */
  sequence: number;
  /** Shared by all the checkpoints of one run. */
  run: string;
  step: number;
  totalSteps: number;
  finished: boolean;
  savedAt: number;
  seed: number;
  fingerprint: Fingerprint;
  /** The models that may carry the run on. A run that 0.1.0 began has no such record, whoever saved it last. */
  starts?: string[];
  /** The hash of all the weights that the model had at this save. */
  weights?: string;
  /** A hash for each fit that the model has made under this name, this one last. */
  fits?: string[];
  /** The message of the `NON_FINITE` that ended the run. */
  failure?: string;
  /** The downloaded model that the run began with. */
  base?: { source: string; revision: string };
  files: SavedFile[];
  chunks: ChunkEntry[];
}

export function isPart({ suffix }: { suffix: string }): boolean {
  return extensionOf(suffix) === undefined;
}

/** How far a run has come. */
export type Standing = Pick<Manifest, 'finished' | 'failure' | 'fingerprint' | 'step' | 'totalSteps'>;

export function hasEnded({ finished, failure }: Standing): boolean {
  return finished || failure !== undefined;
}

/** Whether its model made `fits`, and then more. */
export function comesAfter(manifest: Manifest, fits: string[] | undefined): boolean {
  return !!fits && !!manifest.fits?.join().startsWith(`${fits.join()},`);
}

const whole = integerFrom(0, Number.MAX_SAFE_INTEGER);
const LINEAGE_RULES = { starts: arrayOf(text), weights: text, fits: arrayOf(text), failure: text };

function readFields(fields: Record<string, unknown>): Manifest {
  const { starts, weights, fits, failure } = fields;
  const fingerprint = Object.entries(record(fields.fingerprint, 'fingerprint'));
  const base = fields.base === undefined ? undefined : record(fields.base, 'base');
  return {
    name: runName(fields.name, 'name'),
    id: checkpointId(fields.id, 'id'),
    sequence: whole(fields.sequence, 'sequence'),
    run: text(fields.run, 'run'),
    step: whole(fields.step, 'step'),
    totalSteps: whole(fields.totalSteps, 'totalSteps'),
    finished: boolean(fields.finished, 'finished'),
    savedAt: whole(fields.savedAt, 'savedAt'),
    seed: integerFrom(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER)(fields.seed, 'seed'),
    fingerprint: Object.fromEntries(fingerprint.map(([aspect, hash]) => [aspect, text(hash, aspect)])),
    ...readOptions({ starts, weights, fits, failure }, LINEAGE_RULES, 'the run'),
    base: base && { source: text(base.source, 'source'), revision: text(base.revision, 'revision') },
    files: arrayOf(record)(fields.files, 'files').map((file) => ({
      extension: coreExtension(file.extension, 'extension'),
      size: whole(file.size, 'size'),
    })),
    chunks: arrayOf(record)(fields.chunks, 'chunks').map((chunk) => ({
      suffix: chunkSuffix(chunk.suffix, 'suffix'),
      size: whole(chunk.size, 'size'),
      checksum: text(chunk.checksum, 'checksum'),
    })),
  };
}

export function totalSize(entries: { size: number }[]): number {
  return entries.reduce((sum, { size }) => sum + size, 0);
}

function checkContents({ files, chunks }: Manifest): void {
  // A manifest that repeated itself could multiply the memory that reading takes.
  const names = [...files.map(({ extension }) => extension), ...chunks.map(({ suffix }) => suffix)];
  if (new Set(names).size < names.length) throw new Error('it lists a file twice');
  if (totalSize(files) !== totalSize(chunks.filter(isPart))) throw new Error('its sizes disagree');
}

export async function encodeManifest(manifest: Manifest, hash: Hasher): Promise<string> {
  const body = { format: FORMAT, version: VERSION, ...manifest };
  return JSON.stringify({ ...body, checksum: await hash(JSON.stringify(body)) });
}

/** Throws `BAD_FILE` for a damaged manifest, and `UNSUPPORTED` for a newer one. Without `hash` it trusts the text. */
export async function decodeManifest(json: string, hash?: Hasher): Promise<Manifest> {
  let manifest: Manifest;
  let signed: { text: string; checksum: unknown };
  try {
    const fields: unknown = json.length <= LARGEST_MANIFEST && JSON.parse(json);
    if (!isRecord(fields) || fields.format !== FORMAT) throw new Error('it is not a wasmtrain checkpoint');
    const { checksum, ...body } = fields;
    const version = integerFrom(1)(body.version, 'version');
    if (version > VERSION) {
      const title = typeof body.name === 'string' ? `The checkpoint ${describe(body.name)}` : 'The checkpoint';
      const message = `${title} has format version ${version}, and this wasmtrain reads up to ${VERSION}. Update it.`;
      throw new WasmTrainError('UNSUPPORTED', message);
    }
    manifest = readFields(body);
    signed = { text: JSON.stringify(body), checksum };
    checkContents(manifest);
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED')) throw error;
    throw new WasmTrainError('BAD_FILE', `The manifest cannot be read: ${reasonOf(error)}.`);
  }
  if (hash && (await hash(signed.text)) !== signed.checksum) {
    throw new WasmTrainError('BAD_FILE', 'The manifest does not match its checksum.');
  }
  return manifest;
}
