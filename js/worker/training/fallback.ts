import type { Parameter } from '../model/parameter.js';

const STEPS_BETWEEN_COPIES = 256;
/** The copies lie outside the core's heap. They take at most this, and at most this share of a `memoryLimit`. */
const MOST_BYTES = 2 ** 30;
const SHARE_OF_LIMIT = 1 / 4;

interface Copy {
  step: number;
  values: Uint8Array[];
}

/**
 * The last weights of a run that are known to be sound. By the time a loss is no longer finite, the weights have been
 * growing for some steps, and no learning rate brings them back.
 */
export class Fallback {
  readonly #parameters: Parameter[];
  /** How many copies there is room for. */
  readonly #room: number;
  #sound?: Copy;
  /** The next step's loss judges it. */
  #candidate?: Copy;
  #firstLoss?: number;

  constructor(parameters: Parameter[], step: number, limit = Infinity) {
    const bytes = parameters.reduce((sum, { byteLength }) => sum + byteLength, 0);
    this.#parameters = parameters;
    this.#room = Math.min(MOST_BYTES, SHARE_OF_LIMIT * limit) / bytes;
    if (this.#room >= 1) this.#sound = this.#copy(step);
  }

  noteStep({ step, loss }: { step: number; loss: number }): void {
    this.#firstLoss ??= loss;
    if (this.#candidate && loss <= this.#firstLoss) this.#sound = this.#candidate;
    this.#candidate = this.#room >= 2 && step % STEPS_BETWEEN_COPIES === 0 ? this.#copy(step) : undefined;
  }

  /** Says where that leaves the model. */
  restore(): string {
    if (!this.#sound) return 'Load the model again first: there was no room to keep its earlier weights.';
    const { step, values } = this.#sound;
    this.#parameters.forEach(({ bytes }, index) => bytes.set(values[index]));
    return `The weights are back at step ${step}.`;
  }

  #copy(step: number): Copy | undefined {
    try {
      return { step, values: this.#parameters.map(({ bytes }) => bytes.slice()) };
    } catch {
      return undefined; // training matters more than its fallback
    }
  }
}
