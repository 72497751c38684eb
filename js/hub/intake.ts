// Puts the files of one load into the cache: the parts of large ones as they come, and at the end a snapshot of all.

import { ignore } from '../base/async.js';
import { encodeText, showBytes } from '../base/bytes.js';
import { reasonOf, WasmTrainError } from '../base/errors.js';
import { digest, type FileRecord, type PartedFile } from './parted-file.js';
import { absolute, type Place } from './place.js';
import { deleteSnapshots, includes, partsOf, sinceOf, UNFINISHED, writeSnapshot, type Snapshot } from './snapshots.js';

export class Intake {
  /** In the order of reading. Undefined for those that the server lacks. */
  readonly files = new Map<string, PartedFile | undefined>();
  /** Known once the files are kept. */
  revision?: string;
  readonly #place: Place;
  readonly #draft: Snapshot;
  /** Every part that the draft has listed. */
  readonly #drafted = new Set<string>();
  #refusal?: { cause: unknown };

  /** `known` are the snapshots of this place. */
  constructor(
    place: Place,
    readonly known: Snapshot[],
  ) {
    const root = absolute(place.root);
    const files = known.find(({ revision }) => revision === UNFINISHED)?.files ?? [];
    this.#place = place;
    this.#draft = {
      source: place.isOnHub ? place.source : root,
      root,
      revision: UNFINISHED,
      files,
      absent: [],
      refs: [],
    };
    for (const key of partsOf(files)) this.#drafted.add(key);
  }

  /** Whether an earlier load found just these files together. */
  get isKnown(): boolean {
    const found = this.#found();
    return this.#whole.some((snapshot) => includes(snapshot, found));
  }

  /** Keeps the parts of a download as they fill, for a later load to carry on from. */
  watch(name: string, file: PartedFile): void {
    const draft = this.#draft;
    file.onPart = () =>
      this.#store(async () => {
        const record = file.recordAs(name, true);
        for (const key of record.parts) this.#drafted.add(key);
        draft.files = [...draft.files.filter((other) => other.name !== name), record];
        await file.keep();
        await writeSnapshot(draft);
      });
  }

  /** Gives the snapshot, or the warning that there is none. */
  async finish(commit: string | undefined): Promise<Snapshot | WasmTrainError> {
    const snapshot = await this.#snapshot(commit);
    const files = [...this.files.values()].flatMap((file) => file ?? []);
    this.revision = snapshot.revision;
    await this.#store(async () => {
      for (const file of files) await file.keep();
      if (!this.known.some((other) => JSON.stringify(other) === JSON.stringify(snapshot)))
        await writeSnapshot(snapshot);
    });
    // Half a model is of no use, and would take the room that checkpoints need.
    if (this.#refusal) for (const file of files) await file.withdraw();
    await this.discard();
    if (!this.#refusal) return snapshot;

    const size = showBytes(files.reduce((sum, file) => sum + file.size, 0));
    const message = `"${this.#place.source}" (${size}) cannot be kept, so the next load downloads it again: ${reasonOf(this.#refusal.cause)}. Free some storage, or delete other models with clearCache.`;
    return new WasmTrainError('STORAGE', message, this.#refusal);
  }

  /** Deletes whatever this load, or an unfinished one, stored that no snapshot lists. */
  async discard(): Promise<void> {
    if (this.#drafted.size === 0 && !this.#refusal) return;
    await deleteSnapshots([this.#draft], [...this.#drafted, ...partsOf(this.#found().files)]).catch(ignore);
  }

  get #whole(): Snapshot[] {
    return this.known.filter(({ revision }) => revision !== UNFINISHED);
  }

  #found(): { files: FileRecord[]; absent: string[] } {
    const entries = [...this.files];
    return {
      files: entries.flatMap(([name, file]) => file?.recordAs(name) ?? []),
      absent: entries.flatMap(([name, file]) => (file ? [] : name)),
    };
  }

  /** Loads read different files of a revision, so this adds to what the cache has of it. */
  async #snapshot(commit: string | undefined): Promise<Snapshot> {
    const found = this.#found();
    const ref = this.#place.revision;
    const same = this.#whole.find((other) =>
      commit ? other.commit === commit : includes(other, found) || (!other.commit && includes(found, other)),
    );
    const contents = encodeText(JSON.stringify(found.files.map(({ name, parts }) => [name, parts])));
    const revision = same?.revision ?? commit ?? (await digest(contents)).slice(0, 16);
    const latest = Math.max(0, ...this.known.map((other) => sinceOf(other, ref)));
    const refs = new Map(same?.refs);
    if (refs.get(ref) !== latest) refs.set(ref, Math.max(Date.now(), latest + 1));
    const files = new Map([...(same?.files ?? []), ...found.files].map((file) => [file.name, file]));
    const absent = new Set([...(same?.absent ?? []), ...found.absent]);
    const { source, root } = this.#draft;
    return {
      source,
      root,
      revision,
      commit: commit ?? same?.commit,
      files: [...files.values()],
      absent: [...absent],
      refs: [...refs],
    };
  }

  /** After one refusal it tries no more. */
  async #store(work: () => Promise<void>): Promise<void> {
    if (!this.#refusal) await work().catch((cause: unknown) => (this.#refusal = { cause }));
  }
}
