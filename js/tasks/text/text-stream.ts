// Turns generated tokens into text, piece by piece.

import type { Tokenizer } from './tokenizer.js';

/** What a decoder writes for the first bytes of a character. */
const UNFINISHED = /\uFFFD+$/;
/** Some tokenizers drop the space that begins a text, so new tokens are decoded after a few of the prompt's. */
const LEAD_TOKENS = 8;

/** How long an end of `text` could be the start of one of `stops`. */
function pendingLength(text: string, stops: string[]): number {
  const lengths = stops.map((stop) => {
    let length = Math.min(stop.length - 1, text.length);
    while (!text.endsWith(stop.slice(0, length))) length--;
    return length;
  });
  return Math.max(0, ...lengths);
}

/** The pieces add up to the whole text: what may turn out to be a stop, or part of a character, is held back. */
export class TextStream {
  readonly #tokenizer: Tokenizer;
  readonly #stops: string[];
  readonly #onPiece: (piece: string) => void;
  readonly #ids: number[];
  #leadLength?: number;
  #text = '';
  #given = 0;

  constructor(tokenizer: Tokenizer, prompt: Int32Array, stops: string[], onPiece: (piece: string) => void) {
    this.#tokenizer = tokenizer;
    this.#stops = stops;
    this.#onPiece = onPiece;
    this.#ids = [...prompt.subarray(-LEAD_TOKENS)];
  }

  /** Gives false once the text has reached a stop, which is left out of it. */
  async add(id: number): Promise<boolean> {
    this.#leadLength ??= (await this.#tokenizer.decode(this.#ids, true)).length;
    this.#ids.push(id);
    this.#text = (await this.#tokenizer.decode(this.#ids, true)).slice(this.#leadLength);

    const places = this.#stops.map((stop) => this.#text.indexOf(stop)).filter((place) => place >= 0);
    if (places.length > 0) {
      this.#text = this.#text.slice(0, Math.min(...places));
      return false;
    }
    const settled = this.#text.replace(UNFINISHED, '');
    this.#give(settled.length - pendingLength(settled, this.#stops));
    return true;
  }

  /** Gives the whole text. */
  finish(): string {
    this.#give(this.#text.length);
    return this.#text;
  }

  #give(end: number): void {
    if (end <= this.#given) return;
    const piece = this.#text.slice(this.#given, end);
    this.#given = end;
    this.#onPiece(piece);
  }
}
