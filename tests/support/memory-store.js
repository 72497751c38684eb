/** A custom checkpoint store. `intercept(operation, key, perform)` stands between the library and each operation. */
export class MemoryStore {
  intercept = (operation, key, perform) => perform();

  constructor(files = []) {
    this.files = new Map(files);
  }

  /** The ids of the checkpoints that have any file here, by step. */
  get ids() {
    const ids = new Set([...this.files.keys()].flatMap((key) => /ckpt-\d+/.exec(key) ?? []));
    return [...ids].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  }

  text(key) {
    return this.files.has(key) ? new TextDecoder().decode(this.files.get(key)) : undefined;
  }

  async get(key) {
    return this.intercept('get', key, () => this.files.get(key));
  }

  async put(key, bytes) {
    return this.intercept('put', key, () => this.files.set(key, bytes));
  }

  async delete(key) {
    return this.intercept('delete', key, () => this.files.delete(key));
  }

  async list(prefix) {
    return this.intercept('list', prefix, () => [...this.files.keys()].filter((key) => key.startsWith(prefix)));
  }
}
