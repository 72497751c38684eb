import { delay, element, find, fromHtml, named, onPick } from '../shell/dom.js';
import { byLabel } from '../shell/split.js';
import type { DataCard } from '../shell/task.js';
import { counted, messageOf } from '../shell/wording.js';
import { droppedFiles, pickedFiles, type FoundFile } from './folders.js';
import { addPhoto, loadPhotos, pictureOf, removeLabel, shrink, type StoredPhoto } from './library.js';
import { thumbnail, type Picture } from './picture.js';
import view from './pictures-card.html?raw';
import { shapes } from './shapes.js';
import { Webcam } from './webcam.js';

/** The shapes are drawn again, and not stored. */
export type Photos = StoredPhoto[] | 'shapes';

const THUMBNAILS = 6;
const BURST = { photos: 10, gapMilliseconds: 150 };

/** Where the user adds and removes photos. */
export class PicturesCard implements DataCard<Photos> {
  readonly root = fromHtml(view);
  readonly webcam = new Webcam(find(this.root, 'video.viewfinder'));
  #photos: StoredPhoto[] = [];
  #isBusy = false;

  constructor() {
    const { root } = this;
    const addPicked = (files: File[]) => this.#change(() => this.#addFiles(pickedFiles(files)));
    onPick(find(root, 'button.pick-folder'), find(root, 'input.folder-picker'), addPicked);
    onPick(find(root, 'button.pick-photos'), find(root, 'input.photos-picker'), addPicked);
    find(root, 'button.webcam').addEventListener('click', () => void this.#toggleWebcam());
    // A camera must not stay on behind another tab.
    addEventListener('hashchange', () => this.#stopWebcam());
    find(root, 'button.shoot').addEventListener('click', () => void this.#change(() => this.#shoot()));
    find(root, 'button.own').addEventListener('click', () => {
      this.#showOwnPhotos();
      find(root, 'ul.labels').focus();
    });
  }

  async load(): Promise<void> {
    this.#photos = await loadPhotos();
    this.#showOwnPhotos();
  }

  draft(): { data?: Photos; hint: string } {
    const labels = byLabel(this.#photos).size;
    if (this.#isBusy) return { hint: 'Your photos are being updated.' };
    if (labels < 2) return { hint: 'Add photos of two labels or more.' };
    return { data: this.#photos, hint: `You have ${counted(this.#photos.length, 'photo')} of ${labels} labels.` };
  }

  /** The user's photos are shown as they are now, whichever of them a run began with. */
  async show(data: Photos): Promise<void> {
    if (data === 'shapes') this.#list(await shapes(), { areOwn: false });
    else this.#showOwnPhotos();
  }

  drop(transfer: DataTransfer): void {
    const dropped = droppedFiles(transfer);
    void this.#change(async () => this.#addFiles(await dropped));
  }

  #showOwnPhotos(): void {
    this.#list(this.#photos.map(pictureOf), { areOwn: true });
  }

  #list(pictures: Picture[], { areOwn }: { areOwn: boolean }): void {
    const rows = [...byLabel(pictures)].map(([label, group]) =>
      element(
        'li',
        {},
        element('strong', { title: label }, label),
        element('span', { className: 'hint' }, counted(group.length, 'picture')),
        element('div', { className: 'strip' }, ...group.slice(0, THUMBNAILS).map(thumbnail)),
        areOwn ? this.#removeButton(label) : '',
      ),
    );
    find(this.root, 'ul.labels').replaceChildren(...rows);
    find(this.root, 'button.own').hidden = areOwn || this.#photos.length === 0;
  }

  #removeButton(label: string): HTMLElement {
    const remove = async () => {
      await removeLabel(label);
      this.#say(`Removed “${label}”.`);
      find(this.root, 'ul.labels').focus();
    };
    const question = `Remove the photos of “${label}”? Saved runs keep their own copies.`;
    const onclick = () => confirm(question) && this.#change(remove);
    return named(`Remove ${label}`, element('button', { className: 'quiet', onclick }, '×'));
  }

  get #typedLabel(): string {
    return find(this.root, 'input.label').value.trim();
  }

  #say(text: string): void {
    find(this.root, 'p.notice').textContent = text;
  }

  async #change(change: () => Promise<void>): Promise<void> {
    if (this.#isBusy) return this.#say('Try that again once the photos have been updated.');
    this.#setBusy(true);
    await change().catch((error: unknown) => this.#say(`That did not finish: ${messageOf(error)}`));
    await this.load().finally(() => this.#setBusy(false));
  }

  #setBusy(isBusy: boolean): void {
    this.#isBusy = isBusy;
    this.root.dispatchEvent(new Event('change'));
  }

  #askForLabel(): void {
    this.#say('Type a label for these photos first.');
    find(this.root, 'input.label').focus();
  }

  async #addFiles(files: FoundFile[]): Promise<void> {
    const typedLabel = this.#typedLabel;
    if (!typedLabel && files.some(({ folder }) => !folder)) return this.#askForLabel();
    const skipped: string[] = [];
    for (const [index, { file, folder }] of files.entries()) {
      if (index % 25 === 0) this.#say(`Adding photos: ${index} of ${files.length}`);
      const jpeg = await shrink(file).catch(() => undefined);
      if (jpeg) await addPhoto({ label: folder ?? typedLabel, name: file.name, jpeg });
      else skipped.push(file.name);
    }
    const names = skipped.slice(0, 3).join(', ') + (skipped.length > 3 ? ', …' : '');
    const note = skipped.length > 0 ? ` Skipped ${counted(skipped.length, 'unreadable file')}: ${names}` : '';
    this.#say(`Added ${counted(files.length - skipped.length, 'photo')}.${note}`);
  }

  async #shoot(): Promise<void> {
    const label = this.#typedLabel;
    if (!label) return this.#askForLabel();
    let taken = 0;
    while (taken < BURST.photos && this.webcam.isOn) {
      await addPhoto({ label, name: `${label} ${++taken}`, jpeg: await shrink(this.webcam.still()) });
      await delay(BURST.gapMilliseconds);
    }
    this.#say(`Added ${counted(taken, 'photo')} to “${label}”. Type another label to add another kind.`);
  }

  async #toggleWebcam(): Promise<void> {
    if (this.webcam.isOn) return this.#stopWebcam();
    const button = find(this.root, 'button.webcam');
    button.disabled = true;
    try {
      await this.webcam.start(() => this.#stopWebcam());
      this.#showWebcamState();
    } catch (error) {
      this.#stopWebcam();
      this.#say(`The webcam did not start: ${messageOf(error)}.`);
    }
    button.disabled = false;
    button.focus();
  }

  #stopWebcam(): void {
    this.webcam.stop();
    this.#showWebcamState();
  }

  #showWebcamState(): void {
    find(this.root, 'button.webcam').textContent = this.webcam.isOn ? 'Stop webcam' : 'Use webcam';
    find(this.root, 'button.shoot').hidden = !this.webcam.isOn;
  }
}
