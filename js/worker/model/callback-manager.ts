import { wt_chunk, wt_file, wt_outcome, wt_saved_file, type Pointer } from '#core';
import { Turns } from '../../base/async.js';
import { reasonOf } from '../../base/errors.js';
import { suffixOf } from '../../checkpoint/keys.js';
import type { SavedFile } from '../../checkpoint/manifest.js';
import type { Chunk, StoredRun } from '../../checkpoint/stored-run.js';
import type { Page } from '../page.js';
import { showHash, type Core } from '../wasm/core.js';
import { scoped } from '../wasm/scope.js';

/** What the callbacks of one save wrote. */
export interface Contents {
  /** The core's files, which are laid end to end in the parts. */
  files: SavedFile[];
  chunks: Iterable<Chunk>;
}

/** A stored file, in the pieces that it was read in. */
export interface RestoredFile {
  extension: string;
  pieces: Uint8Array[];
}

function copyRange(pieces: Uint8Array[], offset: number, into: Uint8Array): void {
  let start = -offset;
  for (const piece of pieces) {
    const end = start + piece.length;
    if (end > 0 && start < into.length) {
      into.set(piece.subarray(Math.max(0, -start), into.length - start), Math.max(0, start));
    }
    start = end;
  }
}

/** Connects the core's checkpoint callback manager with the application's callbacks, which run on the page. */
export class CallbackManager {
  readonly pointer: Pointer;
  /** Saves take turns, and hold back the next update while they last. */
  readonly storage = new Turns();

  readonly #core: Core;
  readonly #page: Page;
  /** The core knows a callback by its index here. */
  readonly #extensions: string[] = [];
  /** The page's callbacks that the core has set off during its current call. */
  #fired: Promise<void>[] = [];
  #lastSave?: { stored: StoredRun; id: string; run: string };

  constructor(core: Core, page: Page) {
    this.#core = core;
    this.#page = page;
    this.pointer = core.check(core.wasm.wt_checkpoint_manager_create(core.status));
    core.imports.save = (callback, id, content) => {
      this.#fired.push(this.#fetchContent(this.#extensions[callback], core.text(id), content));
    };
    core.imports.restore = (callback, id, file) => {
      this.#fired.push(this.#deliverContent(this.#extensions[callback], core.text(id), file));
    };
  }

  warn(message: string): void {
    this.#page.tell('warning', [{ code: 'STORAGE', message }]);
  }

  /** After a save the callback fires at once, and its content joins that checkpoint if `mayAddLate`. */
  registerSave(extension: string, mayAddLate: boolean): Promise<void> {
    const core = this.#core;
    return this.storage.take(async () => {
      const callback = this.#extensions.push(extension) - 1;
      const late = scoped(core, (scope) => {
        const result = scope.allocate(4);
        core.check(core.wasm.wt_js_register_save(this.pointer, scope.text(extension), callback, result, core.status));
        return core.ints(result, 1)[0];
      });
      const last = this.#lastSave;
      if (!late || !last) return;
      await this.#store(late, last.id, async ({ chunks }) => {
        if (mayAddLate) await last.stored.extend(last.id, last.run, chunks);
      }).catch((error) => this.warn(`The "${extension}" content was not added to ${last.id}: ${reasonOf(error)}.`));
    });
  }

  /** After a restore the callback fires at once. */
  async registerRestore(extension: string): Promise<void> {
    const core = this.#core;
    const callback = this.#extensions.push(extension) - 1;
    scoped(core, (scope) =>
      core.check(core.wasm.wt_js_register_restore(this.pointer, scope.text(extension), callback, core.status)),
    );
    await this.#firedCallbacks();
  }

  /** Calls every save callback now, and hands what they wrote to `write`. The caller holds a turn of `storage`. */
  async save(stored: StoredRun, id: string, run: string, write: (contents: Contents) => Promise<void>): Promise<void> {
    const core = this.#core;
    const save = scoped(core, (scope) =>
      core.check(core.wasm.wt_checkpoint_save(this.pointer, scope.text(id), core.status)),
    );
    await this.#store(save, id, async (contents) => {
      await write(contents);
      core.wasm.wt_checkpoint_commit(this.pointer, save);
      this.#lastSave = { stored, id, run };
    });
  }

  /** Restores the core's state now. The promise is of the application's callbacks. */
  restore(id: string, files: RestoredFile[]): { callbacks: Promise<unknown> } {
    const core = this.#core;
    core.imports.read = (file, offset, into, size) =>
      copyRange(files[file].pieces, offset >>> 0, core.bytes(into, size));
    try {
      scoped(core, (scope) => {
        const described = files.map(({ extension, pieces }, index) => {
          return { extension, size: pieces.reduce((sum, { length }) => sum + length, 0), context: index };
        });
        const list = scope.structs(wt_file, described);
        core.check(core.wasm.wt_js_restore(this.pointer, scope.text(id), list, files.length, core.status));
      });
    } finally {
      core.imports.read = undefined;
    }
    return { callbacks: this.#firedCallbacks() };
  }

  #firedCallbacks(): Promise<unknown> {
    return Promise.all(this.#fired.splice(0));
  }

  async #fetchContent(extension: string, id: string, content: Pointer): Promise<void> {
    const core = this.#core;
    let bytes: Uint8Array;
    try {
      bytes = await this.#page.ask('saveContent', [extension, id]);
    } catch (error) {
      return scoped(core, (scope) => core.wasm.wt_content_finish(content, scope.text(reasonOf(error))));
    }
    const into = core.wasm.wt_content_reserve(content, bytes.length);
    if (into) core.bytes(into, bytes.length).set(bytes);
    core.wasm.wt_content_finish(content, 0);
  }

  async #deliverContent(extension: string, id: string, file: Pointer): Promise<void> {
    const core = this.#core;
    try {
      const bytes = scoped(core, (scope) => {
        const { size } = core.read(wt_file, file);
        const into = scope.allocate(size);
        core.wasm.wt_js_read_file(file, into);
        return core.bytes(into, size).slice();
      });
      await this.#page.ask('restoreContent', [extension, id, bytes]);
    } catch (error) {
      this.warn(`The restore callback for "${extension}" failed: ${reasonOf(error)}.`);
    }
  }

  async #store(save: Pointer, id: string, write: (contents: Contents) => Promise<void>): Promise<void> {
    const core = this.#core;
    try {
      await this.#firedCallbacks();
      if (wt_outcome[core.wasm.wt_save_poll(save, core.status)] !== 'done') throw core.error();
      await write({ files: this.#coreFiles(save, id), chunks: this.#chunks(save) });
    } finally {
      core.wasm.wt_save_destroy(save);
    }
  }

  /** Also warns of the files that the application failed to give. */
  #coreFiles(save: Pointer, id: string): SavedFile[] {
    const files = [...this.#core.readEach(wt_saved_file, (index) => this.#core.wasm.wt_save_file(save, index))];
    for (const { extension, failure } of files) {
      if (failure) this.warn(`The save callback for "${extension}" failed, so ${id} lacks it: ${failure}.`);
    }
    return files.filter(({ isCore }) => isCore).map(({ extension, size }) => ({ extension, size }));
  }

  *#chunks(save: Pointer): Iterable<Chunk> {
    const core = this.#core;
    for (const chunk of core.readEach(wt_chunk, () => core.wasm.wt_save_next_chunk(save))) {
      const bytes = core.bytes(chunk.data, chunk.size).slice();
      yield { suffix: suffixOf(chunk), checksum: showHash(chunk.checksum), bytes };
    }
  }
}
