import { counted, delay, element, find, messageOf, onPick } from '../shell/dom.js';
import { droppedFiles, pickedFiles, type FoundFile } from './folders.js';
import { addPhoto, removeLabel, shrink } from './library.js';
import { byLabel, thumbnail, type Picture } from './picture.js';
import type { Webcam } from './webcam.js';

const THUMBNAILS = 6;
const BURST = { photos: 10, gapMilliseconds: 150 };

/** Where the user adds and removes photos. */
export class PicturesCard {
  readonly #root: HTMLElement;
  readonly #webcam: Webcam;
  readonly #edit: (change: () => Promise<boolean>) => Promise<void>;

  /** Each change of the library goes through `edit`, and tells it whether anything did change. */
  constructor(root: HTMLElement, webcam: Webcam, edit: (change: () => Promise<boolean>) => Promise<void>) {
    this.#root = root;
    this.#webcam = webcam;
    this.#edit = edit;

    const addPicked = (files: File[]) => this.#change(() => this.#addFiles(pickedFiles(files)));
    onPick(find(root, 'button#pick-folder'), find(root, 'input#folder-picker'), addPicked);
    onPick(find(root, 'button#pick-photos'), find(root, 'input#photos-picker'), addPicked);
    find(root, 'button#webcam').addEventListener('click', () => void this.#toggleWebcam());
    find(root, 'button#shoot').addEventListener('click', () => this.#change(() => this.#shoot()));

    // The whole tab takes drops, because the browser would leave the page for one that misses.
    root.addEventListener('dragover', (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      root.classList.add('dragging');
    });
    root.addEventListener('dragleave', () => root.classList.remove('dragging'));
    root.addEventListener('drop', (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      root.classList.remove('dragging');
      if (find(root, 'fieldset#editing').disabled) return this.#say('Photos can be added once this work has stopped.');
      const dropped = droppedFiles(event.dataTransfer);
      this.#change(async () => this.#addFiles(await dropped));
    });
  }

  set isLocked(isLocked: boolean) {
    find(this.#root, 'fieldset#editing').disabled = find(this.#root, 'button#shoot').disabled = isLocked;
  }

  show(pictures: Picture[], { canRemove }: { canRemove: boolean }): void {
    const rows = [...byLabel(pictures)].map(([label, group]) =>
      element(
        'li',
        {},
        element('strong', { title: label }, label),
        element('span', { className: 'hint' }, counted(group.length, 'picture')),
        element('div', { className: 'strip' }, ...group.slice(0, THUMBNAILS).map(thumbnail)),
        canRemove ? this.#removeButton(label) : '',
      ),
    );
    find(this.#root, 'ul#labels').replaceChildren(...rows);
  }

  #removeButton(label: string): HTMLElement {
    const button = element('button', { className: 'quiet' }, '×');
    button.setAttribute('aria-label', `Remove ${label}`);
    const remove = async () => {
      await removeLabel(label);
      this.#say(`Removed “${label}”.`);
      return true;
    };
    button.addEventListener('click', () => confirm(`Remove the photos of “${label}”?`) && this.#change(remove));
    return button;
  }

  get #typedLabel(): string {
    return find(this.#root, 'input#label').value.trim();
  }

  #say(text: string): void {
    find(this.#root, 'p#pictures-notice').textContent = text;
  }

  #change(change: () => Promise<boolean>): void {
    void this.#edit(() =>
      change().catch((error: unknown) => {
        this.#say(`That did not finish: ${messageOf(error)}`);
        // Part of it may have been done.
        return true;
      }),
    );
  }

  #askForLabel(): false {
    this.#say('Type a label for these photos first.');
    find(this.#root, 'input#label').focus();
    return false;
  }

  async #addFiles(files: FoundFile[]): Promise<boolean> {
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
    return skipped.length < files.length;
  }

  async #shoot(): Promise<boolean> {
    const label = this.#typedLabel;
    if (!label) return this.#askForLabel();
    let taken = 0;
    while (taken < BURST.photos && this.#webcam.isOn) {
      await addPhoto({ label, name: `${label} ${++taken}`, jpeg: await shrink(this.#webcam.still()) });
      await delay(BURST.gapMilliseconds);
    }
    this.#say(`Added ${counted(taken, 'photo')} to “${label}”. Type another label to add another kind.`);
    return taken > 0;
  }

  async #toggleWebcam(): Promise<void> {
    const button = find(this.#root, 'button#webcam');
    const showState = () => {
      button.textContent = this.#webcam.isOn ? 'Stop webcam' : 'Use webcam';
      find(this.#root, 'button#shoot').hidden = !this.#webcam.isOn;
    };
    const stop = () => {
      this.#webcam.stop();
      showState();
    };
    if (this.#webcam.isOn) return stop();
    button.disabled = true;
    await this.#webcam.start(stop).then(showState, (error: unknown) => {
      stop();
      this.#say(`The webcam did not start: ${messageOf(error)}.`);
    });
    button.disabled = false;
    button.focus();
  }
}
