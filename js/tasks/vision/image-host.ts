// What photos need of a browser. It is no part of the `Host`, so that only `wasmtrain/vision` carries that code.

import type { Pixels } from '../../host.js';

export interface ImageHost {
  /** The frame that a video element shows now. */
  capture(video: unknown): Pixels;
  /** Copies what an image, canvas, bitmap or video shows now. Gives undefined for anything else. */
  snapshot(source: unknown): Promise<ImageBitmap> | undefined;
}

/** Undefined in Node, which takes only pixels. */
export let imageHost: ImageHost | undefined;

export function useImageHost(chosen: ImageHost): void {
  imageHost = chosen;
}
