// Works out how far allocations would push the wasm memory, without making it grow.

import type { Core } from './core.js';
import { PAGE_BYTES } from './instance.js';
import { scoped } from './scope.js';

/** What a block may cost besides its bytes, in a header and in alignment. */
const BLOCK_OVERHEAD = 128;

const wholePages = (bytes: number): number => Math.ceil(bytes / PAGE_BYTES) * PAGE_BYTES;

/** Where the used part of the heap would end after allocating `blocks` in turn. Those that fit a hole cost nothing. */
export function heapEnd(core: Core, blocks: number[]): number {
  const { wasm } = core;
  return scoped(core, (scope) => {
    let beyond = 0;
    for (const bytes of blocks.filter((size) => size > 0)) {
      const block = wasm.wt_js_allocate_spare(bytes + BLOCK_OVERHEAD);
      if (block) scope.own(block, wasm.wt_js_free);
      else beyond += bytes + BLOCK_OVERHEAD;
    }
    // The allocator asks for whole pages, counted from where its heap starts.
    return wholePages((wasm.wt_js_heap_end() >>> 0) + beyond + PAGE_BYTES);
  });
}

/** The most bytes, up to `most`, for which `fits` holds, or else 0. */
export function largestThat(fits: (bytes: number) => boolean, most: number): number {
  if (fits(most)) return most;
  let low = 0;
  let high = most;
  while (high - low > BLOCK_OVERHEAD) {
    const middle = Math.floor((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle;
  }
  return low;
}
