import { element } from '../shell/dom.js';

export interface Picture {
  label: string;
  name: string;
  input: Blob | ImageData;
}

/** One picture in this many is kept out of training, to test the model on. */
const HELD_OUT_EVERY = 5;

export function byLabel(pictures: Picture[]): Map<string, Picture[]> {
  const groups = new Map(pictures.map(({ label }) => [label, [] as Picture[]]));
  for (const picture of pictures) groups.get(picture.label)?.push(picture);
  return groups;
}

export function split(pictures: Picture[]): { training: Picture[]; heldOut: Picture[] } {
  const groups = [...byLabel(pictures).values()];
  const heldOut = new Set(groups.flatMap((group) => group.filter((_, index) => (index + 1) % HELD_OUT_EVERY === 0)));
  return {
    training: pictures.filter((picture) => !heldOut.has(picture)),
    heldOut: pictures.filter((picture) => heldOut.has(picture)),
  };
}

/** Fills a square canvas with the centre of an image. */
export async function paint(canvas: HTMLCanvasElement, image: Blob | ImageData): Promise<void> {
  const bitmap = await createImageBitmap(image);
  const side = Math.min(bitmap.width, bitmap.height);
  const [left, top] = [(bitmap.width - side) / 2, (bitmap.height - side) / 2];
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
