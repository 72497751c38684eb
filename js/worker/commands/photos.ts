import { abortable } from '../../base/async.js';
import { bytesOf, isBlob } from '../../base/bytes.js';
import { invalid, reasonOf, WasmTrainError } from '../../base/errors.js';
import type { Pixels } from '../../host.js';
import type { ImageColumnSpec, Photo } from '../../protocol/samples.js';
import type { Call } from '../call.js';
import { checksum } from '../wasm/scope.js';

async function read<T>(call: Call, title: string, work: Promise<T>): Promise<T> {
  const explained = work.catch((cause: unknown) => {
    const advice = 'Photos may be JPEG, PNG or WebP, and those from another origin need CORS headers';
    throw new WasmTrainError('BAD_FILE', `${title} could not be decoded: ${reasonOf(cause)}. ${advice}.`);
  });
  return abortable(explained, call.signal);
}

function pixelsOf(call: Call, { content, title }: Photo): Pixels | Promise<Pixels> {
  if ('channels' in content) return content;
  const decoded = call.engine.host.decodeImage?.(content);
  if (!decoded) throw invalid(`${title} must be { data, width, height, channels }, since Node cannot decode photos.`);
  return read(call, title, decoded);
}

export async function identifyPhoto(call: Call, photo: Photo): Promise<string> {
  const { core, host } = call.engine;
  if (isBlob(photo.content) && host.decodeImage) {
    return checksum(core, new Uint8Array(await read(call, photo.title, photo.content.arrayBuffer())));
  }
  const { data, width, channels } = await pixelsOf(call, photo);
  return `${checksum(core, bytesOf(data))}-${width}-${channels}`;
}

export async function appendPhoto(call: Call, samples: number, column: ImageColumnSpec, photo: Photo): Promise<void> {
  const { core } = call.engine;
  const { wasm, status } = core;
  const { data, width, height, channels } = await pixelsOf(call, photo);
  const images = call.engine.samples(samples).images(column);
  const created = wasm.wt_resizer_create(images, call.scope.copy(data), width, height, channels, call.executor, status);
  if (!created) {
    const { code, message } = core.error();
    throw new WasmTrainError(code, `${photo.title}: ${message}`);
  }
  const resizer = call.scope.own(created, wasm.wt_resizer_destroy);
  await call.pump((deadline) => wasm.wt_resizer_advance(resizer, deadline));
}
