import { delay, element, find, fromHtml, named, onPick } from '../shell/dom.js';
import { messageOf } from '../shell/messages.js';
import { byLabel } from '../shell/split.js';
import type { DataCard } from '../shell/task.js';
import { onChangeElsewhere, tellOtherWindows } from '../shell/windows.js';
import { counted, listed } from '../shell/wording.js';
import { droppedFiles, pickedFiles, type FoundFile } from './folders.js';
import { addPhoto, identityOf, loadPhotos, pictureOf, removeLabel, shrink, type StoredPhoto } from './library.js';
import { thumbnail, type Picture } from './picture.js';
import view from './pictures-card.html?raw';
import { shapes } from './shapes.js';
import { Webcam } from './webcam.js';

/** The shapes are drawn again, and not stored. */
export type Photos = StoredPhoto[] | 'shapes';

const THUMBNAILS = 6;
const BURST = { photos: 10, gapMilliseconds: 150 };

function areSame(a: StoredPhoto[], b: StoredPhoto[]): boolean {
  return a.length === b.length && a.every((photo, index) => identityOf(photo) === identityOf(b[index]));
}

/** Where the user adds and removes photos. */
export class PicturesCard implements DataCard<Photos> {
  readonly root = fromHtml(view);
  readonly webcam = new Webcam(find(this.root, 'video.viewfinder'));
  #photos: StoredPhoto[] = [];
  #showsOwn = true;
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
      root.dispatchEvent(new Event('change'));
    });
    onChangeElsewhere('photos', async () => {
      await this.load();
      root.dispatchEvent(new Event('input'));
    });
  }

  async load(): Promise<void> {
    this.#photos = await loadPhotos();
    if (this.#showsOwn) this.#showOwnPhotos();
  }

  draft(): { data?: Photos; hint: string } {
    const labels = byLabel(this.#photos).size;
    if (this.#isBusy) return { hint: 'Your photos are being updated.' };
    if (labels < 2) return { hint: 'Add photos of two labels or more.' };
    return { data: this.#photos, hint: `You have ${counted(this.#photos.length, 'photo')} of ${labels} labels.` };
  }

  async show(data: Photos): Promise<void> {
    if (data === 'shapes') this.#list(await shapes(), { areOwn: false });
    else this.#list(data.map(pictureOf), { areOwn: areSame(data, this.#photos) });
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
    find(this.root, 'button.own').hidden = find(this.root, 'p.borrowed').hidden = this.#showsOwn = areOwn;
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
    tellOtherWindows('photos');
    this.#showsOwn = true;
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
    const add = this.#adder();
    const skipped: string[] = [];
    let added = 0;
    for (const [index, { file, folder }] of files.entries()) {
      if (index % 25 === 0) this.#say(`Adding photos: ${index} of ${files.length}`);
      const jpeg = await shrink(file).catch(() => undefined);
      if (!jpeg) skipped.push(file.name);
      else if (await add({ label: folder ?? typedLabel, name: file.name, jpeg })) added++;
    }
    const copies = files.length - skipped.length - added;
    const notes = [`Added ${counted(added, 'photo')}.`];
    if (copies > 0) notes.push(`Left out ${counted(copies, 'photo')} that you already have.`);
    if (skipped.length > 0) notes.push(`Skipped ${counted(skipped.length, 'unreadable file')}: ${listed(skipped)}`);
    this.#say(notes.join(' '));
  }

  /** Gives a function that adds a photo unless its label has it already, and says whether it did. */
  #adder(): (photo: StoredPhoto) => Promise<boolean> {
    const known = new Set(this.#photos.map(identityOf));
    return async (photo) => {
      const identity = identityOf(photo);
      if (known.has(identity)) return false;
      known.add(identity);
      await addPhoto(photo);
      return true;
    };
  }

  async #shoot(): Promise<void> {
    const label = this.#typedLabel;
    if (!label) return this.#askForLabel();
    const add = this.#adder();
    let added = 0;
    for (let shot = 1; shot <= BURST.photos && this.webcam.isOn; shot++) {
      if (await add({ label, name: `${label} ${shot}`, jpeg: await shrink(this.webcam.still()) })) added++;
      await delay(BURST.gapMilliseconds);
    }
    this.#say(`Added ${counted(added, 'photo')} to “${label}”. Type another label to add another kind.`);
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
      const advice = 'Check that one is connected and free, and that this page may use it.';
      this.#say(`The webcam did not start. ${error instanceof DOMException ? advice : messageOf(error)}`);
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
