// Cuts photos into square patches of RGB bytes, and makes the small copies that the network learns to enlarge.

export const SIDE = 64;
export const SMALL_SIDE = SIDE / 2;

/** At its full size a phone's photo is too soft, pixel by pixel, to teach anything. */
const MOST_PIXELS = 48 * SIDE * SIDE;

export type Patch = Uint8Array;

/** No two patches overlap. Rejects if the browser cannot decode the photo. */
export async function cut(photo: Blob): Promise<Patch[]> {
  const bitmap = await createImageBitmap(photo);
  const scale = Math.min(1, Math.sqrt(MOST_PIXELS / (bitmap.width * bitmap.height)));
  const width = Math.ceil(bitmap.width * scale);
  const height = Math.ceil(bitmap.height * scale);
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext('2d', { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
  context.imageSmoothingQuality = 'high';
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();

  const patches: Patch[] = [];
  for (let top = 0; top + SIDE <= height; top += SIDE) {
    for (let left = 0; left + SIDE <= width; left += SIDE) {
      const { data } = context.getImageData(left, top, SIDE, SIDE);
      patches.push(new Uint8Array(data.filter((_, index) => index % 4 < 3)));
    }
  }
  return patches;
}

/** Each pixel is the mean of four. */
export function halve(patch: Patch): Patch {
  const small = new Uint8Array(patch.length / 4);
  const row = 3 * SIDE;
  for (let index = 0; index < small.length; index++) {
    const pixel = Math.floor(index / 3);
    const at = 2 * Math.floor(pixel / SMALL_SIDE) * row + 6 * (pixel % SMALL_SIDE) + (index % 3);
    small[index] = Math.round((patch[at] + patch[at + 3] + patch[at + row] + patch[at + row + 3]) / 4);
  }
  return small;
}

export function join(patches: Patch[]): Uint8Array {
  const joined = new Uint8Array(patches.length * patches[0].length);
  patches.forEach((patch, index) => joined.set(patch, index * patch.length));
  return joined;
}
