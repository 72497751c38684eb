import { element, named } from './dom.js';

/** A row for something that the browser keeps, with a button for each action. */
export function storedRow(title: string, details: string[], actions: Record<string, () => unknown>): HTMLElement {
  const hints = details.map((detail) => element('span', { className: 'hint' }, detail));
  const buttons = Object.entries(actions).map(([action, onclick]) =>
    named(`${action} ${title}`, element('button', { onclick }, action)),
  );
  return element('li', { className: 'row' }, element('div', {}, element('strong', {}, title), ...hints), ...buttons);
}

/** Another window may change a list at any time, which must not cost the keyboard its place. */
export function replaceRows(list: HTMLElement, rows: HTMLElement[]): void {
  const focused = list.querySelector(':focus')?.getAttribute('aria-label');
  list.replaceChildren(...rows);
  [...list.querySelectorAll('button')].find((button) => button.getAttribute('aria-label') === focused)?.focus();
}
