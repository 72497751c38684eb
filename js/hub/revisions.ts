// Chooses the revision that a load reads: the server's if it can be had, and otherwise the cache's.

import { ignore } from '../base/async.js';
import { hasCode, reasonOf, WasmTrainError } from '../base/errors.js';
import type { Transfer } from '../base/progress.js';
import { Warnings } from '../base/warnings.js';
import { diskFolder, keptFolder, type Folder } from './folders.js';
import { Intake } from './intake.js';
import { dropOldCopy, OLD_REVISION, oldFolder } from './old-downloads.js';
import { absolute, type HubOptions, type Place } from './place.js';
import { RemoteFolder } from './remote-folder.js';
import { Repository } from './repository.js';
import { allSnapshots, sinceOf, UNFINISHED, type Snapshot } from './snapshots.js';

/** How often a folder may change under a load. */
const MOST_READINGS = 3;

/** Those that the place's ref led to last come first, and an unfinished one last. */
async function snapshotsOf(place: Place): Promise<Snapshot[]> {
  const root = absolute(place.root);
  const rank = (snapshot: Snapshot) => (snapshot.revision === UNFINISHED ? -1 : sinceOf(snapshot, place.revision));
  return (await allSnapshots()).filter((each) => each.root === root).sort((a, b) => rank(b) - rank(a));
}

async function keptFolders(place: Place, accepts: (snapshot: Snapshot) => boolean = () => true): Promise<Folder[]> {
  const snapshots = (await snapshotsOf(place)).filter((each) => each.revision !== UNFINISHED && accepts(each));
  return [snapshots.map((snapshot) => keptFolder(place, snapshot)), (await oldFolder(place)) ?? []].flat();
}

/** Those that the place's revision names for good, so that the server need not be asked. */
async function namedFolders(place: Place): Promise<Folder[]> {
  const { revision } = place;
  if (revision !== OLD_REVISION) return (await keptFolders(place)).filter((folder) => folder.revision === revision);
  const copies = await keptFolders(place, (snapshot) => sinceOf(snapshot, revision) > 0);
  return copies.map((folder) => ({ ...folder, revision }));
}

/** Every revision of a model that the cache has, the latest first. */
export async function keptRepositories(place: Place, signal: AbortSignal | undefined): Promise<Repository[]> {
  return place.isOnDisk ? [] : (await keptFolders(place)).map((folder) => new Repository(place, folder, signal));
}

class Load<T> {
  readonly #warnings = new Warnings();
  #remote?: RemoteFolder;

  constructor(
    readonly place: Place,
    readonly options: HubOptions & Transfer,
    readonly work: (repository: Repository) => Promise<T>,
  ) {
    this.#warnings.listener = options.onWarning;
  }

  async run(): Promise<T> {
    const { place } = this;
    if (place.isOnDisk) return this.#read(diskFolder(place));
    const ref = place.revision;
    const named = await this.#fromCache(await namedFolders(place));
    if (named) return named.result;
    if (ref === OLD_REVISION) throw new WasmTrainError('NOT_FOUND', `The cache lacks "${place.source}" at ${ref}.`);

    const earlier = await keptFolders(place, (snapshot) => !place.isOnHub || sinceOf(snapshot, ref) > 0);
    try {
      return await this.#fromServer(earlier.length > 0);
    } catch (error) {
      const kept = hasCode(error, 'NETWORK', 'NOT_FOUND') && (await this.#fromCache(earlier));
      if (!kept) throw error;
      // Being offline is no news. A server that is there, and fails, is.
      if (this.#remote?.wasReached || (error.cause as { answer?: Response } | undefined)?.answer) {
        const message = `"${place.source}" could not be brought up to date, so its earlier download is used. ${reasonOf(error)}.`;
        this.#warnings.warn(new WasmTrainError(error.code, message, { cause: error }));
      }
      return kept.result;
    }
  }

  #read(folder: Folder): Promise<T> {
    return this.work(new Repository(this.place, folder, this.options.signal));
  }

  /** Reads the first of `folders` that has all that the work needs. */
  async #fromCache(folders: Folder[]): Promise<{ result: T } | undefined> {
    for (const folder of folders) {
      try {
        return { result: await this.#read(folder) };
      } catch (error) {
        if (!hasCode(error, 'NOT_FOUND')) throw error;
      }
    }
    return undefined;
  }

  async #fromServer(isHurried: boolean): Promise<T> {
    const { place, options } = this;
    for (let reading = 0; reading < MOST_READINGS; reading++) {
      const intake = new Intake(place, await snapshotsOf(place));
      const remote = (this.#remote = new RemoteFolder(place, intake, { ...options, isHurried }));
      await remote.pin();
      let result: T;
      try {
        result = await this.#read(remote);
      } catch (error) {
        // The files of two publications need not fit together.
        if (hasCode(error, 'BAD_FILE', 'NOT_FOUND') && (await remote.hasChanged())) continue;
        if (hasCode(error, 'BAD_FILE')) await intake.discard();
        throw error;
      }
      if (!intake.isKnown && (await remote.hasChanged())) continue;
      await this.#keep(intake, remote.commit);
      return result;
    }
    throw new WasmTrainError('NETWORK', `"${place.source}" kept changing while it was downloaded. Try again later.`);
  }

  async #keep(intake: Intake, commit: string | undefined): Promise<void> {
    const old = !intake.isKnown && (await oldFolder(this.place));
    const outcome = await intake.finish(commit);
    if (outcome instanceof WasmTrainError) this.#warnings.warn(outcome);
    else if (old) await dropOldCopy(this.place, old, outcome).catch(ignore);
  }
}

/** Runs `work` on the files of one revision, never on a mix of two. So it may run more than once. */
export function readRepository<T>(
  place: Place,
  options: HubOptions & Transfer,
  work: (repository: Repository) => Promise<T>,
): Promise<T> {
  return new Load(place, options, work).run();
}
