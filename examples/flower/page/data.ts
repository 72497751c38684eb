const PIXELS = 28 * 28;
const SHARES = 3;

async function readIdx(name: string, headerBytes: number): Promise<Uint8Array> {
  const response = await fetch(`/${name}-ubyte.gz`);
  if (!response.ok || !response.body) throw new Error(`${response.url} gave the status ${response.status}.`);
  // Some servers have the browser unpack a .gz file.
  const isUnpacked = response.headers.get('content-encoding') === 'gzip';
  const body = isUnpacked ? response.body : response.body.pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(body).arrayBuffer(), headerBytes);
}

/** One third of Fashion-MNIST's training or test images. */
export async function readShare(split: 'train' | 't10k', share: number): Promise<{ x: Uint8Array; y: Uint8Array }> {
  const [x, y] = await Promise.all([readIdx(`${split}-images-idx3`, 16), readIdx(`${split}-labels-idx1`, 8)]);
  const first = Math.floor((y.length * share) / SHARES);
  const end = Math.floor((y.length * (share + 1)) / SHARES);
  return { x: x.slice(first * PIXELS, end * PIXELS), y: y.slice(first, end) };
}
