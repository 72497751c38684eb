// The adapters that a task has by name. All but the one in use wait here as PEFT's files.

import { arrayOf, identifier, record } from '../base/options.js';
import type { Files } from '../formats/model-file.js';

/** As in PEFT. */
const USUAL_NAME = 'default';

const folderOf = (place: number): string => `adapter_${place}/`;

export class AdapterShelf {
  readonly waiting = new Map<string, Files>();
  /** Of the adapter in use, if it has been given one. */
  name?: string;

  /** Takes what `save` put among a task's files out of them. */
  static restore(saved: unknown, files: Files): AdapterShelf {
    const shelf = new AdapterShelf();
    if (saved === undefined) return shelf;
    const { name, waiting } = record(saved, 'adapters');
    shelf.name = name === undefined ? undefined : identifier(name, "An adapter's name");
    for (const [place, each] of arrayOf(identifier)(waiting, 'adapters.waiting').entries()) {
      const paths = [...files.keys()].filter((path) => path.startsWith(folderOf(place)));
      const entries = paths.map((path) => [path.slice(folderOf(place).length), files.get(path)] as const);
      shelf.waiting.set(each, new Map(entries) as Files);
      for (const path of paths) files.delete(path);
    }
    return shelf;
  }

  /** What the adapter in use goes by, if there is one. */
  get nameInUse(): string {
    let name = this.name ?? USUAL_NAME;
    for (let count = 2; this.waiting.has(name); count++) name = `${USUAL_NAME}_${count}`;
    return name;
  }

  /** Adds to a task's files, and gives what its settings must hold. */
  save(files: Files): object | undefined {
    for (const [place, own] of [...this.waiting.values()].entries()) {
      for (const [name, bytes] of own) files.set(folderOf(place) + name, bytes);
    }
    return this.name === undefined && this.waiting.size === 0
      ? undefined
      : { name: this.name, waiting: [...this.waiting.keys()] };
  }
}
