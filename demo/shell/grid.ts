import { element, scrolling } from './dom.js';

export type Cell = string | number | null;

/** A table of the user's cells. The columns at the places `marked` stand out. */
export function grid(name: string, columns: string[], rows: Cell[][], marked: number[] = []): HTMLElement {
  const line = (tag: 'th' | 'td', cells: Cell[]) =>
    element(
      'tr',
      {},
      ...cells.map((cell, place) => {
        const text = String(cell ?? '');
        return element(tag, { title: text, className: marked.includes(place) ? 'marked' : '' }, text);
      }),
    );
  const head = element('thead', {}, line('th', columns));
  const body = element('tbody', {}, ...rows.map((cells) => line('td', cells)));
  return scrolling(name, element('table', { className: 'grid' }, head, body));
}
