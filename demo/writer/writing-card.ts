import { find, fromHtml, onPick } from '../shell/dom.js';
import { refuseMedia } from '../shell/media.js';
import { messageOf } from '../shell/messages.js';
import type { DataCard } from '../shell/task.js';
import { counted } from '../shell/wording.js';
import view from './writing-card.html?raw';

export interface Writing {
  text: string;
  steps: number;
  /** Whether the text is JSON or JSON Lines, of chats or of preferences. */
  isChat?: boolean;
}

const FEWEST_CHARACTERS = 200;
const STARTS_WITH_RECORD = /^\[?\s*\{\s*"/;

/** The longest training reads far less than this, and a text box slows down with more. */
const MOST_BYTES = 2e6;

/** Where the user pastes text. */
export class WritingCard implements DataCard<Writing> {
  readonly root = fromHtml(view);
  readonly #box = find(this.root, 'textarea.writing');
  readonly #steps = find(this.root, 'select.steps');
  /** What is also kept elsewhere, in a saved run or a file. */
  #kept = '';

  constructor() {
    onPick(find(this.root, 'button.pick'), find(this.root, 'input.picker'), ([file]) => this.#read(file));
  }

  draft(): { data?: Writing; hint: string } {
    const text = this.#box.value.trim();
    const steps = Number(this.#steps.value);
    if (STARTS_WITH_RECORD.test(text)) {
      return {
        data: { text, steps, isChat: true },
        hint: 'Read as examples. Some are kept out of training, as a test.',
      };
    }
    if (text.length < FEWEST_CHARACTERS) return { hint: `Paste ${FEWEST_CHARACTERS} characters or more.` };
    return { data: { text, steps }, hint: 'Its end is kept out of training, as a test.' };
  }

  show({ text, steps }: Writing): void {
    this.#fill(text);
    this.#steps.value = String(steps);
  }

  mayReplace(): boolean {
    const text = this.#box.value.trim();
    return !text || text === this.#kept || confirm('Replace the text in the box? No saved run has it.');
  }

  drop({ files }: DataTransfer): void {
    if (files.length > 0) void this.#read(files[0]);
  }

  #fill(text: string): void {
    this.#box.value = text;
    this.#kept = this.#box.value.trim();
    this.#say('');
  }

  async #read(file: File): Promise<void> {
    try {
      await refuseMedia(file, 'text');
    } catch (error) {
      return this.#say(`${file.name} cannot be used. ${messageOf(error)}`);
    }
    if (file.size > MOST_BYTES) return this.#say(`${file.name} is larger than ${MOST_BYTES / 1e6} MB.`);
    const text = await file
      .arrayBuffer()
      .then((bytes) => new TextDecoder('utf-8', { fatal: true }).decode(bytes))
      .catch(() => undefined);
    if (text === undefined) return this.#say(`${file.name} is not plain text in UTF-8. Paste its text instead.`);
    if (!this.mayReplace()) return;
    this.#fill(text);
    this.#say(`Read ${counted(text.length, 'character')} from ${file.name}.`);
    this.root.dispatchEvent(new Event('change'));
  }

  #say(text: string): void {
    find(this.root, 'p.notice').textContent = text;
  }
}
