// The Photos tab: trains an ImageClassifier under <training-panel>, and resumes it after a reload.

import { checkpoints, type CheckpointInfo } from 'wasmtrain';
import type { TrainingControls, TrainingPanel } from 'wasmtrain/ui';
import type { ImageClassifier } from 'wasmtrain/vision';
import { element, find } from '../shell/dom.js';
import { savedRunRow } from '../shell/saved-runs.js';
import { loadPhotos } from './library.js';
import { byLabel, split, type Picture } from './picture.js';
import { PicturesCard } from './pictures-card.js';
import { FOR_OWN_PHOTOS, SAMPLE, savedRuns, titleOf, type Recipe } from './recipes.js';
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
  #recipe?: Recipe;
  #classifier?: ImageClassifier;
  /** True while photos or checkpoints are being read or changed. */
  #isBusy = false;

  constructor(root: HTMLElement) {
    const webcam = new Webcam(find(root, 'video#viewfinder'));
    this.#root = root;
    this.#panel = find(root, 'training-panel#panel');
    this.#picturesCard = new PicturesCard(root, webcam, (change) => this.#editPhotos(change));
    this.#trialCard = new TrialCard(root, webcam);

    const models = find(root, 'select#model');
    for (const { name, model, megabytes } of FOR_OWN_PHOTOS) {
      models.append(element('option', { value: name }, megabytes ? `${model}, ${megabytes} MB` : model));
    }
    find(root, 'button#sample').addEventListener('click', () => void this.#start(SAMPLE));
    find(root, 'button#train').addEventListener('click', () => void this.#start(FOR_OWN_PHOTOS[models.selectedIndex]));
    this.#panel.addEventListener('statechange', () => {
      this.#enableControls();
      void this.#showSavedRuns();
    });
  }

  /** Brings back the photos, and offers to resume the latest run. */
  restore(): Promise<void> {
    return this.#whileBusy(async () => {
      await this.#showOwnPhotos();
      const latest = (await savedRuns()).at(0);
      if (latest) await this.#open(latest.recipe, latest.saved);
    });
  }

  /** Starts afresh, unless it is given a checkpoint. */
  async #start(recipe: Recipe, saved?: CheckpointInfo): Promise<void> {
    await this.#whileBusy(() => this.#open(recipe, saved));
    find(this.#root, 'section#training').focus();
  }

  async #open(recipe: Recipe, saved?: CheckpointInfo): Promise<void> {
    this.#clear();
    if (!saved) await checkpoints.delete(recipe.name);
    const isSample = recipe === SAMPLE;
    const pictures = isSample ? await drawShapes() : this.#photos;
    this.#recipe = recipe;
    this.#picturesCard.show(pictures, { canRemove: !isSample });
    find(this.#root, 'span#run-title').textContent = titleOf(recipe);
    if (!isSample) find(this.#root, 'select#model').value = recipe.name;
    void this.#train(recipe, pictures, saved);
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
      await this.#showOwnPhotos();
      // A run cannot resume on other photos than it began with.
      for (const { name } of FOR_OWN_PHOTOS) await checkpoints.delete(name);
    });
  }

  #deleteRun(recipe: Recipe): Promise<void> {
    return this.#whileBusy(async () => {
      await checkpoints.delete(recipe.name);
      if (recipe === this.#recipe) await this.#showOwnPhotos();
    });
  }

  async #showOwnPhotos(): Promise<void> {
    this.#clear();
    this.#photos = await loadPhotos();
    this.#picturesCard.show(this.#photos, { canRemove: true });
  }

  async #showSavedRuns(): Promise<void> {
    const rows = (await savedRuns()).map(({ recipe, saved }) =>
      savedRunRow(titleOf(recipe), saved, {
        Open: () => this.#start(recipe, saved),
        Delete: () => this.#deleteRun(recipe),
      }),
    );
    find(this.#root, 'ul#runs').replaceChildren(...rows);
    find(this.#root, 'fieldset#saved').hidden = rows.length === 0;
  }

  #clear(): void {
    find(this.#root, 'span#run-title').textContent = '';
    this.#panel.reset();
    this.#trialCard.clear();
    hideResults(this.#root);
    void this.#classifier?.dispose();
    this.#classifier = this.#recipe = undefined;
  }

  async #whileBusy(work: () => Promise<void>): Promise<void> {
    this.#isBusy = true;
    this.#enableControls();
    try {
      await work();
      await this.#showSavedRuns();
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
    find(this.#root, 'fieldset#saved').disabled = isLocked;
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
