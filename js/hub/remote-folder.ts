// A server's files as they are now. Those that the cache has already are not downloaded again.

import type { ByteSource } from '../base/bytes.js';
import { WasmTrainError } from '../base/errors.js';
import type { Transfer } from '../base/progress.js';
import type { Folder } from './folders.js';
import { head, isSameVersion, receive, statusOf, versionOf, type Asking } from './http.js';
import type { Intake } from './intake.js';
import { PartedFile } from './parted-file.js';
import { addressOf, type Place } from './place.js';
import { isSameFile, UNFINISHED } from './snapshots.js';

const COMMIT = /^[0-9a-f]{40}$/;

export class RemoteFolder implements Folder {
  commit?: string;
  /** Whether the server has answered at all. */
  wasReached = false;
  readonly #place: Place;
  readonly #intake: Intake;
  readonly #asking: Asking;
  /** By address. */
  readonly #heads = new Map<string, Response>();

  constructor(place: Place, intake: Intake, { signal, token, isHurried }: Asking) {
    this.#place = place;
    this.#intake = intake;
    this.#asking = { signal, isHurried, token: place.isOnHub ? token : undefined, isOfFolder: true };
  }

  get revision(): string | undefined {
    return this.#intake.revision;
  }

  /** Asks the hub which commit the revision is. It asks about a small file: a CDN answers for large ones, and does not say. */
  async pin(): Promise<void> {
    const { isOnHub, mark } = this.#place;
    const commit = isOnHub && (await this.#head(mark)).headers.get('x-repo-commit');
    if (!commit || !COMMIT.test(commit)) return;
    this.commit = commit;
    // A mirror may pass the header on, and yet serve only branches.
    if (!this.#pinned && statusOf(await this.#head(mark), this.#asking) !== 200) this.commit = undefined;
  }

  async open(name: string, onProgress?: Transfer['onProgress']): Promise<ByteSource | undefined> {
    const { files } = this.#intake;
    if (!files.has(name)) files.set(name, await this.#obtain(name, onProgress));
    return files.get(name);
  }

  /**
   * Without a commit, files that were read one after another may be of two publications. They are of one if all but
   * the last are still as they were.
   */
  async hasChanged(): Promise<boolean> {
    if (this.commit) return false;
    this.#heads.clear();
    const files = [...this.#intake.files];
    if (files[files.length - 1]?.[1]) files.pop();
    for (const [name, file] of files) if (!(await this.#isStill(name, file))) return true;
    return false;
  }

  get #pinned() {
    return this.commit === undefined ? undefined : this.#intake.known.find(({ revision }) => revision === this.commit);
  }

  #addressOf(name: string): string {
    return addressOf(this.#place, name, this.commit);
  }

  async #obtain(name: string, onProgress: Transfer['onProgress']): Promise<PartedFile | undefined> {
    if (this.#pinned?.absent.includes(name)) return undefined;
    const { file = new PartedFile(this.#addressOf(name)), isWhole } = await this.#reuse(name);
    if (isWhole) return file;
    this.#intake.watch(name, file);
    return (await this.#download(name, file, onProgress)) ? file : undefined;
  }

  /** The cache's copy of a file, or of its start, if the server's is still that. */
  async #reuse(name: string): Promise<{ file?: PartedFile; isWhole?: boolean }> {
    for (const { revision, commit, files } of [this.#pinned ?? [], this.#intake.known].flat()) {
      const record = files.find((file) => file.name === name);
      if (!record) continue;
      const isOfCommit = commit !== undefined && commit === this.commit;
      if (!isOfCommit && !(record.version && isSameVersion(record.version, await this.#versionOf(name)))) continue;
      const file = await PartedFile.reopen(this.#addressOf(name), record);
      if (file) return { file, isWhole: revision !== UNFINISHED };
    }
    return {};
  }

  async #isStill(name: string, file: PartedFile | undefined): Promise<boolean> {
    const version = file?.version && (await this.#versionOf(name));
    if (version) return isSameVersion(file?.version, version);
    const again = new PartedFile(this.#addressOf(name));
    if (!(await this.#download(name, again))) return !file;
    return file !== undefined && isSameFile(file.recordAs(name), again.recordAs(name));
  }

  async #versionOf(name: string) {
    const response = await this.#head(name);
    return statusOf(response, this.#asking) === 200 ? versionOf(response) : undefined;
  }

  async #head(name: string): Promise<Response> {
    const url = this.#addressOf(name);
    const response = this.#heads.get(url) ?? (await head(url, this.#asking));
    this.#heads.set(url, response);
    this.#noteAnswer();
    return response;
  }

  /** False if the server lacks the file. */
  async #download(name: string, file: PartedFile, onProgress?: Transfer['onProgress']): Promise<boolean> {
    const url = this.#addressOf(name);
    const status = await receive(url, { ...this.#asking, onProgress, isPinned: this.commit !== undefined }, file);
    this.#noteAnswer();
    await file.endPart();
    if (status === 200 || status === 404) return status === 200;
    if (status !== 401 && status !== 403) {
      throw new WasmTrainError('NETWORK', `${url} answered with status ${status}. Try again later.`);
    }
    // The hub does not tell a missing model from a private one, and S3 does not tell a missing file from one.
    const advice = this.#place.isOnHub
      ? 'It is gated, private or does not exist. Check its id, or accept its terms on the hub and pass your "token"'
      : 'Check its permissions. For a file that it lacks, the server must answer 404';
    throw new WasmTrainError(
      'NOT_FOUND',
      `${name} of "${this.#place.source}" was refused with status ${status}. ${advice}.`,
    );
  }

  /** A server that is there is worth waiting for. */
  #noteAnswer(): void {
    this.wasReached = true;
    this.#asking.isHurried = false;
  }
}
