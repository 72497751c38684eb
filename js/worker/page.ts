import { START, type Listeners, type ToWorker } from '../protocol/messages.js';
import type { WorkerHost } from './host.js';

interface Question {
  resolve(value: unknown): void;
  reject(reason: Error): void;
}

type Answer<Name extends keyof Listeners> = Promise<Awaited<ReturnType<Listeners[Name]>>>;

/** The page, as its worker sees it. `call` is the id of the call whose listeners are meant. */
export class Page {
  readonly #host: WorkerHost;
  readonly #questions = new Map<number, Question>();
  #asked = 0;

  constructor(host: WorkerHost) {
    this.#host = host;
  }

  tell<Name extends keyof Listeners>(listener: Name, args: Parameters<Listeners[Name]>, call = START): void {
    this.#host.post({ type: 'event', id: call, listener, args });
  }

  ask<Name extends keyof Listeners>(listener: Name, args: Parameters<Listeners[Name]>, call = START): Answer<Name> {
    const question = ++this.#asked;
    return new Promise<unknown>((resolve, reject) => {
      this.#questions.set(question, { resolve, reject });
      this.#host.post({ type: 'event', id: call, listener, args, question });
    }) as Answer<Name>;
  }

  hear({ question, value, failure }: Extract<ToWorker, { type: 'answer' }>): void {
    const asked = this.#questions.get(question);
    this.#questions.delete(question);
    if (failure === undefined) asked?.resolve(value);
    else asked?.reject(new Error(failure));
  }
}
