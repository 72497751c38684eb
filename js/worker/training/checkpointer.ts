import { abortable, LONGEST_TIMER } from '../../base/async.js';
import { randomId } from '../../base/bytes.js';
import { hasCode, reasonOf, WasmTrainError, type Problem } from '../../base/errors.js';
import { extensionOf } from '../../checkpoint/keys.js';
import { isPart, type Manifest } from '../../checkpoint/manifest.js';
import { isSameRun, type RunIdentity } from '../../checkpoint/resume.js';
import type { CheckpointStore } from '../../checkpoint/store.js';
import { StoredRun, type Chunk } from '../../checkpoint/stored-run.js';
import type { CheckpointSettings } from '../../protocol/training.js';
import type { Call } from '../call.js';
import type { RestoredFile } from '../model/callback-manager.js';
import type { Page } from '../page.js';
import { checksum } from '../wasm/scope.js';
import type { Trainer } from './trainer.js';

const DEFAULT_INTERVAL_SECONDS = 30;
/** By default a save waits this many times as long as the last one took, which keeps its cost under 5%. */
const INTERVAL_PER_DURATION = 25;

function storeOnPage(page: Page): CheckpointStore {
  return {
    get: (key) => page.ask('store', ['get', key]) as Promise<Uint8Array | undefined>,
    put: (key, bytes) => page.ask('store', ['put', key, bytes]),
    delete: (key) => page.ask('store', ['delete', key]),
    list: (prefix) => page.ask('store', ['list', prefix]) as Promise<string[]>,
  };
}

/** Cuts the parts back into the core's files, without copying, and adds the application's. */
function filesOf(manifest: Manifest, chunks: Chunk[]): RestoredFile[] {
  const parts = chunks.filter(isPart).map(({ bytes }) => bytes);
  const ofCore = manifest.files.map(({ extension, size }) => {
    const pieces: Uint8Array[] = [];
    for (let left = size; left > 0;) {
      const part = parts.shift() as Uint8Array;
      pieces.push(part.subarray(0, left));
      if (part.length > left) parts.unshift(part.subarray(left));
      left -= part.length;
    }
    return { extension, pieces };
  });
  const others = chunks.flatMap(({ suffix, bytes }) => {
    const extension = extensionOf(suffix);
    return extension ? [{ extension, pieces: [bytes] }] : [];
  });
  return [...ofCore, ...others];
}

/** Restores one run, and saves it as it goes. */
export class Checkpointer {
  readonly #call: Call;
  readonly #trainer: Trainer;
  readonly #settings: CheckpointSettings;
  readonly #identity: RunIdentity;
  readonly #stored: StoredRun;
  #run = randomId();
  #starts?: string[] = [];
  /** False while the store could not be looked into, and so may hold a run that must not be replaced. */
  #hasSeenStore = false;
  #savedState?: string;
  #triedState?: string;
  #dueAt = 0;
  #isIdle = false;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(call: Call, trainer: Trainer, settings: CheckpointSettings, identity: RunIdentity) {
    this.#call = call;
    this.#trainer = trainer;
    this.#settings = settings;
    this.#identity = identity;
    const { core, host, page, callbacks } = call.engine;
    const store = settings.store.isCustom ? storeOnPage(page) : host.openStore(settings.store.folder);
    this.#stored = new StoredRun(store, settings.name, (content) => Promise.resolve(checksum(core, content)));
    core.check(core.wasm.wt_trainer_attach(trainer.pointer, callbacks.pointer, core.status));
  }

  /** Gives the checkpoint that was restored, if any. */
  async resume(): Promise<Manifest | undefined> {
    const { name, resume } = this.#settings;
    const ids = await abortable(this.#stored.ids(), this.#call.signal).catch((error: unknown) => {
      if (!hasCode(error, 'STORAGE')) throw error;
      this.#warn(`Checkpoints of "${name}" cannot be reached, so training starts without them: ${reasonOf(error)}.`);
    });
    this.#hasSeenStore = ids !== undefined || !resume;
    const restored = ids && resume ? await this.#restoreNewest(ids) : undefined;
    if (ids) await this.#tidy(() => this.#stored.removeLeftovers());
    this.#scheduleNext(0);
    return restored;
  }

  isDue(step: number): boolean {
    const { everySteps } = this.#settings;
    return (everySteps !== undefined && step % everySteps === 0) || performance.now() >= this.#dueAt;
  }

  /** While a run waits for samples, no step sets off a save, so a timer does. */
  async whileIdle(waiting: Promise<void>): Promise<void> {
    this.#isIdle = true;
    this.#setTimer();
    await waiting.finally(() => {
      this.#isIdle = false;
      this.#setTimer();
    });
  }

  saveInBackground(): void {
    this.#dueAt = Infinity;
    void this.#call.engine.callbacks.storage.take(() => this.#save(false, 'Training goes on'));
  }

  /** Makes the last save, and says why if it failed. */
  async close(finished: boolean): Promise<Problem | undefined> {
    const { storage } = this.#call.engine.callbacks;
    const failure = await storage.take(() => this.#save(finished, 'The weights are still in memory: use save()'));
    await storage.drain();
    return failure;
  }

  #warn(message: string): void {
    this.#call.engine.callbacks.warn(message);
  }

  #stateNow(finished: boolean): string {
    const { step, epoch, pushed, isClosed } = this.#trainer.report();
    return [step, epoch, pushed, isClosed, finished].join();
  }

  #setTimer(): void {
    clearTimeout(this.#timer);
    const wait = this.#dueAt - performance.now();
    if (!this.#isIdle || wait > LONGEST_TIMER || this.#stateNow(false) === this.#triedState) return;
    if (wait > 0) this.#timer = setTimeout(() => this.saveInBackground(), wait);
    else this.saveInBackground();
  }

  #scheduleNext(lastMilliseconds: number): void {
    const seconds = Math.max(DEFAULT_INTERVAL_SECONDS, (INTERVAL_PER_DURATION * lastMilliseconds) / 1000);
    this.#dueAt = performance.now() + 1000 * (this.#settings.everySeconds ?? seconds);
    this.#setTimer();
  }

  async #restoreNewest(ids: string[]): Promise<Manifest | undefined> {
    const { engine, signal } = this.#call;
    const report = (id: string, error: unknown): void =>
      this.#warn(`${id} of "${this.#settings.name}" is damaged, and was passed over: ${reasonOf(error)}.`);

    for (const manifest of await abortable(this.#stored.manifests(ids, report), signal)) {
      if (!isSameRun(manifest, this.#identity)) return undefined;
      try {
        const files = filesOf(manifest, await abortable(this.#stored.read(manifest, signal), signal));
        const restore = () => engine.callbacks.restore(manifest.id, files);
        await abortable((await this.#call.inTurn(restore)).callbacks, signal);
      } catch (error) {
        if (!hasCode(error, 'BAD_FILE')) throw error;
        this.#stored.markDamaged(manifest.id);
        report(manifest.id, error);
        continue;
      }
      this.#run = manifest.run;
      this.#starts = manifest.starts;
      this.#savedState = this.#stateNow(manifest.finished);
      return manifest;
    }
    return undefined;
  }

  /** Never rejects. Nothing changes the weights while it holds its turn. */
  async #save(finished: boolean, advice: string): Promise<Problem | undefined> {
    const began = performance.now();
    const { step, pushed } = this.#trainer.report();
    this.#triedState = this.#stateNow(finished);
    try {
      if (step + pushed > 0 && this.#triedState !== this.#savedState) await this.#write(finished);
      return undefined;
    } catch (error) {
      const message = `The checkpoint "${this.#settings.name}" was not saved: ${reasonOf(error)}. ${advice}.`;
      this.#warn(message);
      return { code: 'STORAGE', message };
    } finally {
      this.#scheduleNext(performance.now() - began);
    }
  }

  async #write(finished: boolean): Promise<void> {
    const { callbacks, network } = this.#call.engine;
    const { fingerprint, totalSteps } = this.#identity;
    const stored = this.#stored;
    const run = this.#run;
    if (!this.#hasSeenStore && (await stored.ids()).length > 0) {
      throw new WasmTrainError('STORAGE', 'it would replace a run that could not be read at the start');
    }
    this.#hasSeenStore = true;

    const { step } = this.#trainer.report();
    const next = await stored.nextId(step);
    const state = this.#stateNow(finished);
    await callbacks.save(stored, next.id, run, ({ files, chunks }) => {
      const facts = { run, step, totalSteps, finished, savedAt: Date.now(), seed: network.seed, fingerprint, files };
      return stored.add({ ...next, ...facts, starts: this.#starts }, chunks);
    });
    this.#savedState = state;
    await this.#tidy(() => stored.prune(run, this.#settings.keep));
  }

  async #tidy(work: () => Promise<void>): Promise<void> {
    await work().catch((error) =>
      this.#warn(`Old files of "${this.#settings.name}" were left in the store: ${reasonOf(error)}.`),
    );
  }
}
