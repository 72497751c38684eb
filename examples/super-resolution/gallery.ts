// Held-out patches side by side: enlarged by bilinear resizing, by the network, and as they were.

import { SIDE, type Patch } from './patches.js';
import { compare, type Upscaler } from './upscaler.js';

const SHOWN = 4;
const PATCH_VALUES = SIDE * SIDE * 3;

export const find = <T extends HTMLElement>(selector: string) => document.querySelector(selector) as T;

function canvasOf(rgb: ArrayLike<number>): HTMLCanvasElement {
  const canvas = Object.assign(document.createElement('canvas'), { width: SIDE, height: SIDE });
  const image = new ImageData(SIDE, SIDE);
  image.data.set(image.data.map((_, index) => (index % 4 === 3 ? 255 : rgb[index - Math.floor(index / 4)])));
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

function detailOf(patch: Patch): number {
  return patch.reduce((sum, value, index) => sum + Math.abs(value - (patch[index + 3] ?? value)), 0);
}

/** Shows the patches with the most detail. The figures are over all of them. */
export async function showComparison(upscaler: Upscaler, patches: Patch[]): Promise<void> {
  const results = await compare(upscaler, patches);
  const details = patches.map(detailOf);
  const shown = [...patches.keys()].sort((a, b) => details[b] - details[a]).slice(0, SHOWN);

  find('#original .patches').replaceChildren(...shown.map((index) => canvasOf(patches[index])));
  for (const [method, { pixels, psnr }] of Object.entries(results)) {
    find(`#${method} .patches`).replaceChildren(...shown.map((at) => canvasOf(pixels.subarray(at * PATCH_VALUES))));
    find(`#${method} output`).textContent = Number.isFinite(psnr) ? `${psnr.toFixed(2)} dB` : 'exact';
  }
}
