// Apart from repository.ts, so that a page without pretrained models does not download that.

import { host } from '../host.js';

/** Deletes the downloaded models. Checkpoints stay. */
export function clearCache(): Promise<void> {
  return host().downloads.clear();
}
