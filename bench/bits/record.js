// What a run gave, as texts by name. Two texts are equal only if every bit is.

import { MemoryStore } from '../../tests/support/memory-store.js';

async function hashOf(array) {
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', array), 0, 12);
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export class Record {
  entries = {};

  /** Gives each array, number or text within `value` an entry of its own, so that a difference has a name. */
  async add(name, value) {
    if (ArrayBuffer.isView(value)) {
      this.entries[name] = `${value.constructor.name}(${value.length}) ${await hashOf(value)}`;
    } else if (typeof value === 'object' && value !== null) {
      for (const [key, part] of Object.entries(value)) await this.add(`${name}/${key}`, part);
    } else if (value !== undefined) {
      this.entries[name] = Object.is(value, -0) ? '-0' : String(value);
    }
  }

  /** Adds the steps, result, weights and last checkpoint of `train(options)`. Gives the number of steps. */
  async addTraining(name, model, train) {
    const steps = [];
    const store = new MemoryStore();
    const result = await train({
      onStep: ({ loss, learningRate, totalSteps }) => steps.push({ loss, learningRate, totalSteps }),
      // No save is timed, so that only the last is made.
      checkpoint: { name: 'run', store, everySeconds: 1e6 },
    });
    const { fingerprint, files, chunks } = JSON.parse(store.text(`run/${store.ids.at(-1)}.wt-manifest`));
    const checkpoint = { fingerprint, files, chunks };
    await this.add(name, { steps, result, weights: await model.getWeights(), checkpoint });
    return steps.length;
  }

  /** A file's header has entries of its own, which tell what it is that differs. */
  async addFile(name, bytes) {
    const headerSize = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
    const { __metadata__: metadata } = JSON.parse(new TextDecoder().decode(bytes.subarray(8, 8 + headerSize)));
    await this.add(name, { ...JSON.parse(metadata.wasmtrain), tensors: bytes.subarray(8 + headerSize), bytes });
  }
}
