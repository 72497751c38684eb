// How long calls report, and are cancelled.

import { callback } from './options.js';

export interface Progress {
  /** Such as `'download'`, which counts bytes, or `'features'`, which counts samples. */
  phase: string;
  done: number;
  total: number;
}

export const onProgress = callback<(progress: Progress) => unknown>();

export interface Transfer {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => unknown;
}
