import { classOf, isAddress, isBlob } from '../../base/bytes.js';
import { describe, invalid, reasonOf } from '../../base/errors.js';
import { count, integerFrom, isRecord } from '../../base/options.js';
import type { Preprocessing } from '../../families/vision/preprocessing.js';
import type { Pixels } from '../../host.js';
import { download } from '../../hub/sources.js';
import type { Connection } from '../../model/connection.js';
import type { SampleSet } from '../../model/data/sample-set.js';
import type { Job } from '../../model/job.js';
import type { Photo } from '../../protocol/samples.js';
import type { InputReader, Titled } from '../inputs.js';
import { imageHost } from './image-host.js';

export const IMAGE_INPUT = 'image';

/** Patches of many colours. */
const PROBE = {
  data: Uint8Array.from({ length: 16 * 16 * 3 }, (_, at) => at * at * 37 + at * 11),
  width: 16,
  height: 16,
};

/** `channels` may be left out, as an ImageData does. */
function readPixels(fields: Record<string, unknown>, title: string): Pixels {
  const width = count(fields.width, `${title}.width`);
  const height = count(fields.height, `${title}.height`);
  if (!/^Uint8(Clamped)?Array$/.test(classOf(fields.data))) {
    throw invalid(`${title}.data must be a Uint8Array or a Uint8ClampedArray, with values from 0 to 255.`);
  }
  const data = fields.data as Uint8Array;
  const likely = Math.min(4, Math.ceil(data.length / width / height)) || 1;
  const channels = integerFrom(1, 4)(fields.channels ?? likely, `${title}.channels`);
  if (data.length !== width * height * channels) {
    throw invalid(
      `${title}.data has ${data.length} values, but ${width} x ${height} x ${channels} needs ${width * height * channels}.`,
    );
  }
  return { data: new Uint8Array(data), width, height, channels };
}

async function readPhoto({ input, title }: Titled, signal: AbortSignal | undefined): Promise<Photo> {
  if (isBlob(input)) return { content: input, title: 'name' in input ? `${title} (${describe(input.name)})` : title };
  const bitmap = imageHost?.snapshot(input);
  if (bitmap) {
    const explain = (error: unknown): never => {
      throw invalid(`${title} shows no picture: ${reasonOf(error)}.`);
    };
    return { content: await bitmap.catch(explain), title };
  }
  if (isRecord(input) && 'data' in input) return { content: readPixels(input, title), title };
  if (isAddress(input) && imageHost) {
    const url = String(input);
    return { content: await download(url, { signal }), title: `${title} (${describe(url)})` };
  }
  const forms = imageHost ? 'a Blob, URL, image, canvas, bitmap or ' : '';
  throw invalid(`${title} must be ${forms}{ data, width, height, channels }, but it is ${describe(input)}.`);
}

/** Hands photos to the engine, which decodes and resizes them off the page's thread. */
export class PhotoReader implements InputReader<Titled, Photo> {
  readonly title = 'The photo';
  readonly phase = 'decode';
  readonly augments = true;
  readonly probe = { input: PROBE, title: 'A trial input' };
  readonly chunkSize = 4;
  readonly batchSize = 4;

  constructor(
    readonly engine: Connection,
    readonly preprocessing: Preprocessing,
    readonly backdrop: { contrast: boolean },
  ) {}

  read(inputs: Titled[], signal: AbortSignal | undefined): Promise<Photo[]> {
    return Promise.all(inputs.map((input) => readPhoto(input, signal)));
  }

  async identify(photos: Photo[], { signal }: Job): Promise<string[]> {
    const ids: string[] = [];
    for (const photo of photos) ids.push(await this.engine.call('identifyPhoto', [photo], { signal }));
    return ids;
  }

  /** It uses the photos up. */
  async append(samples: SampleSet, photos: Photo[], { signal }: Job, augment: boolean): Promise<void> {
    const column = { ...this.preprocessing, ...this.backdrop, name: IMAGE_INPUT, augment };
    if (photos.length === 0) await this.engine.call('expectPhotos', [samples.id, column], { signal });
    for (const photo of photos) {
      const { content } = photo;
      const transfer = isBlob(content) ? [] : ['channels' in content ? content.data.buffer : content];
      await this.engine.call('appendPhoto', [samples.id, column, photo], { signal, transfer });
    }
  }
}
