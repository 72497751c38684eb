import type { GenerateOptions, Message } from 'wasmtrain/text';
import { element, find, fromHtml } from '../shell/dom.js';
import { messageOf } from '../shell/messages.js';
import type { Author } from './author.js';
import view from './chat-card.html?raw';

const ANSWERING = { maxNewTokens: 80, temperature: 0 };

type Write = (messages: Message[], options: GenerateOptions) => Promise<string>;

/** One side's conversation. It goes on from its own answers, and not from the other's. */
class Transcript {
  #messages: Message[] = [];

  constructor(readonly root: HTMLElement) {}

  /** An answer that is stopped counts as far as it came. */
  async ask(content: string, write: Write, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const asked = [...this.#messages, { role: 'user', content }];
    const reply = { role: 'assistant', content: '' };
    this.#messages = [...asked, reply];
    const answer = element('p', { className: 'answer' });
    this.root.append(element('p', { className: 'question' }, content), answer);
    const onToken = (text: string): void => void (answer.textContent = reply.content += text);
    await write(asked, { ...ANSWERING, signal, onToken });
  }

  clear(): void {
    this.#messages = [];
    this.root.replaceChildren();
  }
}

/** A chat in which every message goes to the model as it was before training, and as it is after. */
export class ChatCard {
  readonly root = fromHtml(view);
  readonly #message = find(this.root, 'input.message');
  readonly #send = find(this.root, 'button.send');
  readonly #restart = find(this.root, 'button.restart');
  readonly #before = new Transcript(find(this.root, 'div.before'));
  readonly #after = new Transcript(find(this.root, 'div.after'));
  #author?: Author;
  #opening = '';
  #answering?: AbortController;

  constructor() {
    this.#restart.addEventListener('click', () => this.#erase());
    find(this.root, 'form.chatting').addEventListener('submit', (event) => {
      event.preventDefault();
      const content = this.#message.value.trim();
      if (this.#answering) this.#answering.abort();
      else if (this.#author && content) void this.#askBoth(this.#author, content);
    });
  }

  async showBefore(author: Author, opening: string, signal: AbortSignal): Promise<void> {
    this.#before.clear();
    await this.#before.ask((this.#opening = opening), author.writeAsBefore.bind(author), signal);
  }

  async showAfter(author: Author, signal: AbortSignal): Promise<void> {
    this.#after.clear();
    await this.#after.ask(this.#opening, author.write.bind(author), signal);
  }

  /** Lets the user go on, once the run is over. */
  offer(author: Author | undefined): void {
    this.#author = author;
    this.#send.disabled = this.#restart.disabled = !author;
  }

  clear(): void {
    this.offer(undefined);
    this.#erase();
  }

  #erase(): void {
    this.#answering?.abort();
    for (const transcript of [this.#before, this.#after]) transcript.clear();
    find(this.root, 'p.notice').textContent = '';
  }

  async #askBoth(author: Author, content: string): Promise<void> {
    const { signal } = (this.#answering = new AbortController());
    this.#message.value = find(this.root, 'p.notice').textContent = '';
    this.#send.textContent = 'Stop';
    const sides = [
      this.#before.ask(content, author.writeAsBefore.bind(author), signal),
      this.#after.ask(content, author.write.bind(author), signal),
    ];
    const failure = (await Promise.allSettled(sides)).find((side) => side.status === 'rejected');
    if (failure && !signal.aborted) find(this.root, 'p.notice').textContent = messageOf(failure.reason);
    this.#answering = undefined;
    this.#send.textContent = 'Send';
  }
}
