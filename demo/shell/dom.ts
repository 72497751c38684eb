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

/** The selector begins with the tag, which gives the result its type. */
export function find<T extends Tag>(root: ParentNode, selector: `${T}#${string}`): HTMLElementTagNameMap[T] {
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

export function download(name: string, bytes: Uint8Array<ArrayBuffer>): void {
  const href = URL.createObjectURL(new Blob([bytes]));
  element('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function delay(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message || thrown.name : String(thrown);
}
