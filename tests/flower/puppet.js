// Drives the ServerApp in puppet/, on a real SuperLink. Arrays are `{ data, shape }`, with NumPy's `dtype` and `order`
// if they are not to be sent as float32 in rows.

import { fileURLToPath } from 'node:url';

function pack(_, value) {
  if (!ArrayBuffer.isView(value?.data)) return value;
  const { data, ...rest } = value;
  return { floats: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64'), ...rest };
}

function unpack(_, value) {
  if (value?.floats === undefined) return value;
  return { data: new Float32Array(new Uint8Array(Buffer.from(value.floats, 'base64')).buffer), shape: value.shape };
}

export async function startPuppet(flower) {
  let run;
  const port = await new Promise((resolve, reject) => {
    let log = '';
    run = flower.run(fileURLToPath(new URL('puppet', import.meta.url)), (text) => {
      const found = /The puppet has the port (\d+)\./.exec((log += text));
      if (found) resolve(found[1]);
    });
    run.then(() => reject(new Error(`The puppet ended at once:\n${log}`)), reject);
  });

  async function call(command, request = {}) {
    const body = JSON.stringify(request, pack);
    const response = await fetch(`http://127.0.0.1:${port}/${command}`, { method: 'POST', body });
    if (!response.ok) throw new Error(await response.text());
    return JSON.parse(await response.text(), unpack);
  }

  return {
    countNodes: () => call('nodes'),
    /** Waits for `nodes` to be online, and gives `{ replies, mean }`. `pause` is the time between looks for replies. */
    round: (phase, options) =>
      call('round', { phase, nodes: 1, arrays: {}, config: {}, number: 1, pause: 0.1, ...options }),
    finish: () => call('finish').then(() => run),
  };
}

/** Of replies, by the number of examples in each. */
export function weightedMean(replies) {
  const total = replies.reduce((sum, { metrics }) => sum + metrics['num-examples'], 0);
  const meanAt = (name, at) =>
    replies.reduce((sum, { arrays, metrics }) => sum + arrays[name].data[at] * metrics['num-examples'], 0) / total;
  return Object.fromEntries(
    Object.entries(replies[0].arrays).map(([name, { data, shape }]) => [
      name,
      { data: Float64Array.from(data, (_, at) => meanAt(name, at)), shape },
    ]),
  );
}
