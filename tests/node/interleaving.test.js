import { setImmediate, setTimeout } from 'node:timers/promises';
import { useFolders } from '../support/folders.js';
import { MemoryStore } from '../support/memory-store.js';
import { seeded } from '../support/numbers.js';
import { bitsOf, fitSample, runSample, sampleData, useSampleModels } from '../support/sample-run.js';

const newModel = useSampleModels();
const newFolder = useFolders();

const RUN = { epochs: 40, validation: 0.2 };
const MODEL = { units: 256 };
const ACTIONS = 60;
const { x } = sampleData();

let uninterrupted;
beforeAll(async () => void (uninterrupted = await runSample(RUN, MODEL)));

/** A user who clicks at random, on one run. Each call's outcome is noted under its name. */
class RestlessUser {
  #random;
  #checkpoint;
  #model;
  #controllers = [];
  outcomes = [];

  constructor(random, checkpoint, model) {
    this.#random = random;
    this.#checkpoint = checkpoint;
    this.#model = model;
  }

  act() {
    const fit = () => this.#note('fit', fitSample(this.#model, { ...this.fitOptions, signal: this.#newSignal() }));
    return this.#pick([
      fit,
      fit,
      fit,
      () => this.#controllers.splice(0).forEach((controller) => controller.abort()),
      () => this.#controllers.pop()?.abort(),
      () => this.#model.stop(),
      () => this.#note('predict', this.#model.predict(x, { signal: this.#newSignal() })),
      () => this.#note('save', this.#model.save({ signal: this.#newSignal() })),
      () => this.#random() < 0.4 && this.#replaceModel(),
    ])();
  }

  pause() {
    return this.#pick([() => {}, () => {}, setImmediate, () => setTimeout(8 * this.#random())])();
  }

  get fitOptions() {
    const onWarning = (warning) => this.#note('warning', Promise.reject(warning));
    return { ...RUN, checkpoint: this.#checkpoint, onWarning, onEpoch: () => {} };
  }

  #pick(choices) {
    return choices[Math.floor(this.#random() * choices.length)];
  }

  #newSignal() {
    this.#controllers.push(new AbortController());
    return this.#controllers.at(-1).signal;
  }

  #note(name, call) {
    const failure = (error) => `${name}: ${error.name === 'WasmTrainError' ? error.code : error.name}`;
    this.outcomes.push(call.then(() => `${name}: done`, failure));
  }

  async #replaceModel() {
    const [old, fresh] = [this.#model, await newModel({ ...MODEL, threads: this.#pick([1, 2]) })];
    this.#model = fresh;
    this.#note('dispose', old.dispose());
  }
}

const ALLOWED = /^((fit|predict|save): (done|AbortError|DISPOSED)|fit: BUSY|dispose: done)$/;

test.each([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12])(
  'fit, abort, stop, predict, save and dispose in any order all settle, and end in the same bits (seed %i)',
  async (seed) => {
    const checkpoint = { name: 'run', store: seed % 2 ? newFolder() : new MemoryStore(), everySteps: 5 * seed };
    const user = new RestlessUser(seeded(seed), checkpoint, await newModel(MODEL));
    for (let action = 0; action < ACTIONS; action++) {
      await user.act();
      await user.pause();
    }
    const outcomes = await Promise.all(user.outcomes);
    expect(outcomes.filter((outcome) => !ALLOWED.test(outcome))).toEqual([]);

    const model = await newModel(MODEL);
    const { history } = await fitSample(model, user.fitOptions);
    expect([history, await bitsOf(model)]).toEqual([uninterrupted.history, uninterrupted.bits]);
  },
);
