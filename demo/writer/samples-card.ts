import type { GenerateOptions } from 'wasmtrain/text';
import { element, find, fromHtml } from '../shell/dom.js';
import { messageOf } from '../shell/messages.js';
import type { Author } from './author.js';
import view from './samples-card.html?raw';

const SAMPLING = { maxNewTokens: 48, temperature: 0.7 };

/** What the model writes before and after training, from the same words and the same random draws. */
export class SamplesCard {
  readonly root = fromHtml(view);
  readonly #prompt = find(this.root, 'input.prompt');
  readonly #button = find(this.root, 'button.write');
  readonly #before = find(this.root, 'p.before');
  readonly #after = find(this.root, 'p.after');
  #author?: Author;
  #draw = { prompt: '', seed: 1 };
  /** What the first passage starts from, once it is whole. */
  #wordsBefore?: string;
  #isTyped = false;
  #writing?: AbortController;

  constructor() {
    this.#prompt.addEventListener('input', () => (this.#isTyped = this.#prompt.value.trim() !== ''));
    find(this.root, 'form.prompting').addEventListener('submit', (event) => {
      event.preventDefault();
      if (this.#writing) this.#writing.abort();
      else if (this.#author) void this.#writeAgain(this.#author);
    });
  }

  /** `opening` serves unless the user has typed words of their own. */
  async showBefore(author: Author, opening: string, signal: AbortSignal): Promise<void> {
    if (!this.#isTyped) this.#prompt.value = opening;
    this.#draw = { prompt: opening, seed: 1 };
    await this.#writeBefore(author, signal);
  }

  /** If other words have been typed since `showBefore`, both passages start from those. */
  async showAfter(author: Author, signal: AbortSignal): Promise<void> {
    do {
      if (this.#isBeforeStale) await this.#writeBefore(author, signal);
      await author.write(this.#draw.prompt, this.#into(this.#after, signal));
    } while (this.#isBeforeStale);
  }

  /** Lets the user ask for more, once the run is over. */
  offer(author: Author): void {
    this.#author = author;
    this.#button.disabled = false;
  }

  clear(): void {
    this.#writing?.abort();
    this.#author = undefined;
    this.#button.disabled = true;
    this.#erase();
  }

  /** An empty box leaves the words as they were. */
  get #words(): string {
    return this.#prompt.value.trim() || this.#draw.prompt;
  }

  get #isBeforeStale(): boolean {
    return this.#wordsBefore !== this.#words;
  }

  async #writeBefore(author: Author, signal: AbortSignal): Promise<void> {
    this.#wordsBefore = undefined;
    this.#draw.prompt = this.#words;
    this.#after.replaceChildren();
    await author.writeAsBefore(this.#draw.prompt, this.#into(this.#before, signal));
    this.#wordsBefore = this.#draw.prompt;
  }

  #erase(): void {
    for (const text of [this.#before, this.#after, find(this.root, 'p.notice')]) text.replaceChildren();
  }

  /** Starts `passage` with the prompt, and gives the options that write the rest into it. */
  #into(passage: HTMLElement, signal: AbortSignal): GenerateOptions {
    signal.throwIfAborted();
    const { prompt, seed } = this.#draw;
    passage.replaceChildren(element('strong', {}, prompt));
    return { ...SAMPLING, seed, signal, onToken: (text) => signal.aborted || passage.append(text) };
  }

  async #writeAgain(author: Author): Promise<void> {
    const { signal } = (this.#writing = new AbortController());
    this.#draw.seed++;
    this.#button.textContent = 'Stop';
    this.#erase();
    try {
      await this.#writeBefore(author, signal);
      await this.showAfter(author, signal);
    } catch (error) {
      if (!signal.aborted) find(this.root, 'p.notice').textContent = messageOf(error);
    }
    this.#writing = undefined;
    this.#button.textContent = 'Write again';
  }
}
