type Tag = keyof HTMLElementTagNameMap;

/** Strings become text and never markup, so labels and file names are safe here. */
export function element<T extends Tag>(
  tag: T,
  properties: Partial<HTMLElementTagNameMap[T]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[T] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** For the demo's own .html files, each with one root. Nothing of the user's may pass through here. */
export function fromHtml(html: string): HTMLElement {
  return document.importNode(element('template', { innerHTML: html }).content.children[0], true) as HTMLElement;
}

/** Names an element for screen readers. */
export function named<T extends Element>(name: string, target: T): T {
  target.setAttribute('aria-label', name);
  return target;
}

/** A box that scrolls, by keyboard too. */
export function scrolling(name: string, content: Node): HTMLElement {
  const box = named(name, element('div', { className: 'scrolling', tabIndex: 0 }, content));
  box.setAttribute('role', 'group');
  return box;
}

/** The selector begins with the tag, which gives the result its type. */
export function find<T extends Tag>(root: ParentNode, selector: `${T}.${string}`): HTMLElementTagNameMap[T] {
  const found = root.querySelector<HTMLElementTagNameMap[T]>(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return found;
}

/** Makes `button` open the hidden file input `picker`. */
export function onPick(button: HTMLElement, picker: HTMLInputElement, listener: (files: File[]) => unknown): void {
  button.addEventListener('click', () => picker.click());
  picker.addEventListener('change', () => {
    const files = [...(picker.files ?? [])];
    // Or else picking the same files again would not count as a change.
    picker.value = '';
    if (files.length > 0) listener(files);
  });
}

/** `target` has the class `dragging` while files are over it. */
export function onDrop(target: HTMLElement, listener: (transfer: DataTransfer) => unknown): void {
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    target.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      target.classList.toggle('dragging', type === 'dragover');
      if (type === 'drop') listener(event.dataTransfer);
    });
  }
}

export function download(name: string, bytes: BlobPart): void {
  const href = URL.createObjectURL(new Blob([bytes]));
  element('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function delay(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
