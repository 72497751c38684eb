import { rounded } from '../shell/wording.js';

const SIDE = 260;
const MARGIN = 20;
const MOST_DOTS = 1000;

function shape(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): Element {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** A dot for each answer. Those that are right lie on the diagonal. */
export function scatter(outcomes: { truth: number; answer: number }[]): Element {
  const stride = Math.ceil(outcomes.length / MOST_DOTS);
  const shown = outcomes.filter((_, index) => index % stride === 0);
  const values = shown.flatMap(({ truth, answer }) => [truth, answer]);
  const least = Math.min(...values);
  const most = Math.max(...values);
  const place = (value: number) => SIDE * (0.03 + (0.94 * (value - least)) / (most - least || 1));
  const below = SIDE + MARGIN - 5;
  return shape(
    'svg',
    {
      class: 'scatter',
      viewBox: `${-MARGIN} 0 ${SIDE + MARGIN} ${SIDE + MARGIN}`,
      role: 'img',
      'aria-label': `Answers against the truth, from ${rounded(least)} to ${rounded(most)}`,
    },
    shape('rect', { width: SIDE, height: SIDE, rx: 8 }),
    shape('line', { x1: 0, y1: SIDE, x2: SIDE, y2: 0 }),
    ...shown.map(({ truth, answer }) => shape('circle', { cx: place(truth), cy: SIDE - place(answer), r: 2.5 })),
    shape('text', { x: 0, y: below }, rounded(least)),
    shape('text', { x: SIDE / 2, y: below, 'text-anchor': 'middle' }, 'Truth'),
    shape('text', { x: SIDE, y: below, 'text-anchor': 'end' }, rounded(most)),
    shape('text', { x: -SIDE / 2, y: -7, transform: 'rotate(-90)', 'text-anchor': 'middle' }, 'Answer'),
  );
}
