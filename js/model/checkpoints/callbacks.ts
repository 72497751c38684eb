import { ignore, withTimeout } from '../../base/async.js';
import { bytesOf, encodeText } from '../../base/bytes.js';
import { describe, hasCode, invalid, WasmTrainError } from '../../base/errors.js';
import { callback } from '../../base/options.js';
import type { Warnings } from '../../base/warnings.js';
import { applicationExtension } from '../../checkpoint/keys.js';
import type { Calls } from '../calls.js';
import type { Connection } from '../connection.js';
import type { StoreLocation } from './store-location.js';

export type Content = string | ArrayBuffer | ArrayBufferView;
export type SaveCallback = (id: string) => Content | Promise<Content>;
export type RestoreCallback = (id: string, bytes: Uint8Array) => unknown;

const DEFAULT_SECONDS = 10;

function add<T>(callbacks: Map<string, T>, kind: string, extension: string, given: T): void {
  applicationExtension(extension, 'The extension');
  callback()(given, `The ${kind} callback`);
  if (callbacks.has(extension)) {
    throw new WasmTrainError(
      'ALREADY_EXISTS',
      `There is already a ${kind} callback for "${extension}". Use another extension.`,
    );
  }
  callbacks.set(extension, given);
}

/**
 * Lets the application's own state travel in a model's checkpoints, as one file for each extension.
 *
 * Registering takes effect at once. Its promise tells when a callback that came late has been dealt with.
 */
export class CheckpointCallbacks {
  /** How long a callback may take. @internal */
  seconds?: number;
  /** The checkpoint that the model last used, to which a callback that comes late adds its file. @internal */
  lastCheckpoint?: { location: StoreLocation; name: string };

  readonly #engine: Connection;
  readonly #calls: Calls;
  readonly #warnings: Warnings;
  readonly #savers = new Map<string, SaveCallback>();
  readonly #restorers = new Map<string, RestoreCallback>();
  readonly #registrations = new Set<Promise<void>>();
  #savesUnderWay = 0;

  /** @internal */
  constructor(engine: Connection, calls: Calls, warnings: Warnings) {
    this.#engine = engine;
    this.#calls = calls;
    this.#warnings = warnings;
    engine.listeners.saveContent = (extension, id) => this.#contentOf(extension, id);
    engine.listeners.restoreContent = async (extension, id, bytes) => {
      await this.#inTime(this.#restorers.get(extension)?.(id, bytes));
    };
  }

  hasSave(extension: string): boolean {
    return this.#savers.has(extension);
  }

  hasRestore(extension: string): boolean {
    return this.#restorers.has(extension);
  }

  /** `save` gives the content of `<id>.<extension>`. After a save it is called at once, for that checkpoint. */
  registerSave(extension: string, save: SaveCallback): Promise<void> {
    this.#calls.throwIfDisposed();
    add(this.#savers, 'save', extension, save);
    const registered = this.#track(this.#registerSave(extension));
    // The engine takes this up after the save under way, whose callbacks therefore must not wait for it.
    return this.#savesUnderWay > 0 ? Promise.resolve() : registered;
  }

  /** `restore` is called if the checkpoint has that file. After a restore it is called at once. */
  registerRestore(extension: string, restore: RestoreCallback): Promise<void> {
    this.#calls.throwIfDisposed();
    add(this.#restorers, 'restore', extension, restore);
    return this.#track(this.#engine.call('registerRestore', [extension]));
  }

  /** @internal */
  async settle(): Promise<void> {
    while (this.#registrations.size > 0) await Promise.all(this.#registrations);
  }

  async #registerSave(extension: string): Promise<void> {
    const last = this.lastCheckpoint;
    const register = (): Promise<void> => this.#engine.call('registerSave', [extension, true]);
    try {
      await (last ? last.location.withLock(last.name, this.#calls, register) : register());
    } catch (error) {
      if (!hasCode(error, 'BUSY')) throw error;
      this.#warnings.warn(error);
      await this.#engine.call('registerSave', [extension, false]);
    }
  }

  /** Callers seldom await a registration, so its failure is a warning. */
  #track(work: Promise<void>): Promise<void> {
    const registration = work
      .catch((error: WasmTrainError) =>
        hasCode(error, 'DISPOSED', 'WORKER_FAILED') ? ignore() : this.#warnings.warn(error),
      )
      .finally(() => this.#registrations.delete(registration));
    this.#registrations.add(registration);
    return registration;
  }

  #inTime(answer: unknown): Promise<unknown> {
    return withTimeout(Promise.resolve(answer), this.seconds ?? DEFAULT_SECONDS);
  }

  async #contentOf(extension: string, id: string): Promise<Uint8Array> {
    this.#savesUnderWay++;
    try {
      const content = await this.#inTime(this.#savers.get(extension)?.(id));
      const bytes = typeof content === 'string' ? encodeText(content) : bytesOf(content)?.slice();
      if (!bytes) throw invalid(`It must give a string or bytes, but gave ${describe(content)}.`);
      return bytes;
    } finally {
      this.#savesUnderWay--;
    }
  }
}
