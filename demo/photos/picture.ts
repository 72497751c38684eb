import { element } from '../shell/dom.js';

export interface Picture {
  label: string;
  name: string;
  input: Blob | ImageData;
}

/** Fills a square canvas with the centre of an image. */
export async function paint(canvas: HTMLCanvasElement, image: Blob | ImageData): Promise<void> {
  const bitmap = await createImageBitmap(image);
  const side = Math.min(bitmap.width, bitmap.height);
  const left = (bitmap.width - side) / 2;
  const top = (bitmap.height - side) / 2;
  const context = canvas.getContext('2d');
  context?.clearRect(0, 0, canvas.width, canvas.height);
  context?.drawImage(bitmap, left, top, side, side, 0, 0, canvas.width, canvas.height);
  bitmap.close();
}

export function thumbnail({ name, input }: Picture): HTMLCanvasElement {
  const canvas = element('canvas', { className: 'thumbnail', width: 96, height: 96, title: name });
  canvas.setAttribute('role', 'img');
  void paint(canvas, input);
  return canvas;
}
