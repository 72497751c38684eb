/** Photos are smaller than this, and a table may be far larger. */
const LARGEST_PHOTO = 50e6;

/** Whatever its name says. */
async function isPicture(file: File): Promise<boolean> {
  if (file.type.startsWith('image/')) return true;
  const bitmap = file.size < LARGEST_PHOTO ? await createImageBitmap(file).catch(() => undefined) : undefined;
  bitmap?.close();
  return bitmap !== undefined;
}

/** A few bytes of any file can pass for text, so this goes before reading it. `wanted` is such as "a CSV file". */
export async function refuseMedia(file: File, wanted: string): Promise<void> {
  if (await isPicture(file))
    throw new Error(`It is a picture, and this tab takes ${wanted}. Pictures go on the Photos tab.`);
  if (/^(audio\/|video\/|application\/pdf$)/.test(file.type)) throw new Error(`This tab takes ${wanted}.`);
}
