// The Photos tab: trains an ImageClassifier under <training-panel>, and resumes it after a reload.

import { checkpoints, type CheckpointInfo } from 'wasmtrain';
import type { TrainingControls, TrainingPanel } from 'wasmtrain/ui';
import type { ImageClassifier } from 'wasmtrain/vision';
import { element, find } from '../shell/dom.js';
import { loadPhotos } from './library.js';
import { byLabel, split, type Picture } from './picture.js';
import { PicturesCard } from './pictures-card.js';
import { FOR_OWN_PHOTOS, SAMPLE, type Recipe } from './recipes.js';
import { hideResults, showResults } from './results-card.js';
import { drawShapes } from './shapes.js';
import { TrialCard } from './trial-card.js';
import { Webcam } from './webcam.js';
import view from './view.html?raw';
import './style.css';

const examplesOf = (pictures: Picture[]) => pictures.map(({ input, label }) => ({ input, label }));

class PhotosTab {
  readonly #root: HTMLElement;
  readonly #panel: TrainingPanel;
  readonly #picturesCard: PicturesCard;
  readonly #trialCard: TrialCard;
  #photos: Picture[] = [];
  #classifier?: ImageClassifier;
  /** True while photos or checkpoints are being read or changed. */
  #isBusy = false;

  constructor(root: HTMLElement) {
    const webcam = new Webcam(find(root, 'video#viewfinder'));
    this.#root = root;
    this.#panel = find(root, 'training-panel#panel');
    this.#picturesCard = new PicturesCard(root, webcam, (change) => this.#editPhotos(change));
    this.#trialCard = new TrialCard(root, webcam);
    this.#clear();

    const models = find(root, 'select#model');
    models.append(...FOR_OWN_PHOTOS.map(({ name, title }) => element('option', { value: name }, title)));
    find(root, 'button#sample').addEventListener('click', () => void this.#start(SAMPLE));
    find(root, 'button#train').addEventListener('click', () => void this.#start(FOR_OWN_PHOTOS[models.selectedIndex]));
    this.#panel.addEventListener('statechange', () => this.#enableControls());
  }

  /** Brings back the photos, and offers to resume the latest run. */
  restore(): Promise<void> {
    return this.#whileBusy(async () => {
      this.#photos = await loadPhotos();
      for (const saved of await checkpoints.list()) {
        const recipe = [SAMPLE, ...FOR_OWN_PHOTOS].find(({ name }) => name === saved.name);
        if (!recipe) continue;
        if (recipe !== SAMPLE) find(this.#root, 'select#model').value = recipe.name;
        void this.#train(recipe, await this.#showPicturesOf(recipe), saved);
        return;
      }
      this.#picturesCard.show(this.#photos, { canRemove: true });
    });
  }

  #start(recipe: Recipe): Promise<void> {
    return this.#whileBusy(async () => {
      this.#clear();
      await checkpoints.delete(recipe.name);
      void this.#train(recipe, await this.#showPicturesOf(recipe));
      this.#panel.scrollIntoView({ block: 'nearest' });
    });
  }

  async #train(recipe: Recipe, pictures: Picture[], saved?: CheckpointInfo): Promise<void> {
    const { training, heldOut } = split(pictures);
    const hasHeldOut = heldOut.length > 0;

    // The panel calls this again for each Resume, and the checkpoint makes it carry on.
    const run = async (controls: TrainingControls): Promise<void> => {
      const classifier = (this.#classifier ??= await recipe.open(controls));
      const tryOut = () => this.#trialCard.show(classifier, hasHeldOut ? heldOut : training);
      await classifier.fit(examplesOf(training), {
        ...recipe.options,
        ...controls,
        validation: hasHeldOut ? examplesOf(heldOut) : undefined,
        checkpoint: { name: recipe.name, everySeconds: 2 },
        onStep(report) {
          controls.onStep(report);
          tryOut();
        },
      });
      tryOut();
      await showResults(this.#root, classifier, heldOut);
    };

    // The panel has shown any error by then.
    await (saved ? this.#panel.offerResume(saved, run) : this.#panel.train(run)).catch(() => {});
  }

  #editPhotos(change: () => Promise<boolean>): Promise<void> {
    return this.#whileBusy(async () => {
      if (!(await change())) return;
      this.#clear();
      this.#photos = await loadPhotos();
      this.#picturesCard.show(this.#photos, { canRemove: true });
      // A run cannot resume on other photos than it began with.
      for (const { name } of FOR_OWN_PHOTOS) await checkpoints.delete(name);
    });
  }

  async #showPicturesOf(recipe: Recipe): Promise<Picture[]> {
    const pictures = recipe === SAMPLE ? await drawShapes() : this.#photos;
    this.#picturesCard.show(pictures, { canRemove: recipe !== SAMPLE });
    return pictures;
  }

  #clear(): void {
    this.#panel.reset();
    this.#trialCard.clear();
    hideResults(this.#root);
    void this.#classifier?.dispose();
    this.#classifier = undefined;
  }

  async #whileBusy(work: () => Promise<void>): Promise<void> {
    this.#isBusy = true;
    this.#enableControls();
    try {
      await work();
    } finally {
      this.#isBusy = false;
      this.#enableControls();
    }
  }

  #enableControls(): void {
    const { state } = this.#panel;
    const isLocked = this.#isBusy || state === 'running' || state === 'cancelling';
    const labels = byLabel(this.#photos).size;
    this.#picturesCard.isLocked = isLocked;
    find(this.#root, 'button#sample').disabled = isLocked;
    find(this.#root, 'select#model').disabled = isLocked;
    find(this.#root, 'button#train').disabled = isLocked || labels < 2;
    find(this.#root, 'button#train').classList.toggle('primary', labels >= 2 && state === 'idle');
    find(this.#root, 'p#train-hint').textContent =
      labels < 2 ? 'Add photos of two labels or more.' : `You have ${this.#photos.length} photos of ${labels} labels.`;
  }
}

export function mount(root: HTMLElement): Promise<void> {
  root.innerHTML = view;
  return new PhotosTab(root).restore();
}
