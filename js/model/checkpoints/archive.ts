// One checkpoint as one file: safetensors, with the manifest in its metadata and each chunk as a tensor of bytes.

import type { ByteSource } from '../../base/bytes.js';
import { WasmTrainError } from '../../base/errors.js';
import { fileNameOf } from '../../checkpoint/keys.js';
import { decodeManifest, encodeManifest, type Hasher, type Manifest } from '../../checkpoint/manifest.js';
import { verify, type Chunk } from '../../checkpoint/stored-run.js';
import { layOutSafetensors, openSafetensors } from '../../formats/safetensors.js';
import { host } from '../../host.js';

const MANIFEST_KEY = 'wasmtrain.checkpoint';

export async function packArchive(manifest: Manifest, chunks: Chunk[], hash: Hasher): Promise<Uint8Array<ArrayBuffer>> {
  const { bytes, regions } = layOutSafetensors(
    chunks.map((chunk) => ({ name: fileNameOf(manifest.id, chunk.suffix), dtype: 'U8', shape: [chunk.bytes.length] })),
    { [MANIFEST_KEY]: await encodeManifest(manifest, hash) },
  );
  for (const [index, chunk] of chunks.entries()) {
    regions[index].set(chunk.bytes);
    await host().yieldToEvents();
  }
  return bytes;
}

/** Throws unless the whole checkpoint is there and matches its checksums. */
export async function unpackArchive(
  source: ByteSource,
  hash: Hasher,
): Promise<{ manifest: Manifest; chunks: Chunk[] }> {
  const { metadata, tensors } = await openSafetensors(source);
  const json = metadata.get(MANIFEST_KEY);
  if (json === undefined) {
    throw new WasmTrainError('BAD_FILE', `${source.name} is not a checkpoint. Those come from checkpoints.export.`);
  }
  const manifest = await decodeManifest(json, hash);
  const chunks: Chunk[] = [];
  for (const entry of manifest.chunks) {
    const key = fileNameOf(manifest.id, entry.suffix);
    const tensor = tensors.get(key);
    chunks.push(await verify(entry, tensor && (await source.read(tensor.offset, tensor.byteLength)), key, hash));
  }
  return { manifest, chunks };
}
