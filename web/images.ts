// Turns the browser's many kinds of image into pixels.

import { classOf } from '../js/base/bytes.js';
import { invalid } from '../js/base/errors.js';
import type { Pixels } from '../js/host.js';

/** Phones refuse large canvases, and a model sees a few hundred pixels a side at most. */
const MOST_PIXELS = 1 << 22;
const LONGEST_SIDE = 8192;

const DRAWABLE = /^(HTML(Image|Canvas|Video)Element|SVGImageElement|OffscreenCanvas|ImageBitmap|VideoFrame)$/;

export function snapshot(source: unknown): Promise<ImageBitmap> | undefined {
  if (!DRAWABLE.test(classOf(source))) return undefined;
  const image = source as HTMLImageElement;
  const isLoading = classOf(source) === 'HTMLImageElement' && !image.complete;
  return isLoading ? image.decode().then(() => createImageBitmap(image)) : createImageBitmap(image);
}

function draw(image: CanvasImageSource, fullWidth: number, fullHeight: number): Pixels {
  const scale = Math.min(
    1,
    Math.sqrt(MOST_PIXELS / (fullWidth * fullHeight)),
    LONGEST_SIDE / Math.max(fullWidth, fullHeight),
  );
  const [width, height] = [fullWidth, fullHeight].map((side) => Math.max(1, Math.round(side * scale)));
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
  if (!context) throw new Error('there is no memory for a canvas');
  context.imageSmoothingQuality = 'high';
  context.drawImage(image, 0, 0, width, height);
  return { data: context.getImageData(0, 0, width, height).data, width, height, channels: 4 };
}

/** The browser turns the photo upright by its EXIF orientation. */
export async function decodeImage(image: Blob | ImageBitmap): Promise<Pixels> {
  const bitmap = image instanceof Blob ? await createImageBitmap(image) : image;
  try {
    return draw(bitmap, bitmap.width, bitmap.height);
  } finally {
    bitmap.close();
  }
}

export function capture(video: HTMLVideoElement): Pixels {
  if (classOf(video) !== 'HTMLVideoElement') throw invalid('capture takes a video element.');
  if (video.readyState < video.HAVE_CURRENT_DATA || video.videoWidth === 0) {
    throw invalid('The video has no frame yet. Await video.play(), or wait for its "loadeddata" event.');
  }
  return draw(video, video.videoWidth, video.videoHeight);
}
