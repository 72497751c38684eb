// Totals, averages and the like, which are worked out from the rows and are none themselves.

import { fold, type DecimalMark } from './cells.js';
import { readAmount } from './numbers.js';
import { cellsAt, isWord, SAMPLE_ROWS } from './shape.js';
import type { Slices } from './slices.js';
import type { Line } from './split.js';

const NAMES = {
  sum:
    '(sub|sous-)?tota(l[es]?|al|ux)|sum(s|me|ma|a)?|somm[ae]|soma|overall|(ins)?gesamt(summe|ergebnis)?|zwischensumme|' +
    'razem|celkem|toplam|jumlah|yhteensä|totalt|i alt|összesen|итого|всего|합계|.{0,8}[合小総总總][計计]',
  mean: 'averages?|avg|mean|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|średnia|среднее|平均.?|평균',
  median: 'm[eé]dian[ae]?',
  least: 'min(imum|imo)?|mínimo',
  most: 'max(imum)?|máximo',
  count: 'count|anzahl',
  deviation: 'sd|std|st(d|andard)?.? ?dev(iation)?',
};
type Statistic = keyof typeof NAMES;

const asWord = (names: string): RegExp => new RegExp(`(?<!\\p{L})(${names})(?!\\p{L})`, 'iu');
const ANY_NAME = asWord(Object.values(NAMES).join('|'));
const EACH_NAME = Object.entries(NAMES).map(([statistic, names]) => [statistic as Statistic, asWord(names)] as const);

const LONGEST_NAME = 40;
const MOST_SUMMARIES = 10;
/** With fewer rows above it, a row may be their sum by chance. */
const FEWEST_TERMS = 5;
/** How far off a summary may be, as a share. One that is named as such may be of rows that were rounded since. */
const EXACT = 1e-9;
const ROUNDED = 0.01;
const MARKS: DecimalMark[] = ['.', ','];

function statisticNamed({ cells }: Line): Statistic | undefined {
  const name = cells.find(Boolean) ?? '';
  if (name.length > LONGEST_NAME || !ANY_NAME.test(name)) return undefined;
  return EACH_NAME.find(([, pattern]) => pattern.test(fold(name)))?.[0];
}

/** Whether `value` is that statistic of `terms`, to the digits that it shows. */
function isStatistic(statistic: Statistic, value: number, terms: number[], slack: number): boolean {
  const { length } = terms;
  const sum = terms.reduce((total, term) => total + term, 0);
  const decimals = String(value).split('.')[1]?.length;
  const rounding = decimals || slack > EXACT ? 0.5 * 10 ** -(decimals ?? 0) : 0;
  const isNear = (exact: number): boolean => Math.abs(exact - value) <= Math.max(rounding, slack * Math.abs(value));
  const countOf = (test: (term: number) => boolean): number => terms.filter(test).length;
  if (statistic === 'sum') return isNear(sum);
  if (statistic === 'mean') return isNear(sum / length);
  if (statistic === 'count') return value === length;
  if (statistic === 'least') return terms.includes(value) && countOf((term) => term < value) === 0;
  if (statistic === 'most') return terms.includes(value) && countOf((term) => term > value) === 0;
  if (statistic === 'median')
    return (
      2 *
        Math.max(
          countOf((term) => term < value),
          countOf((term) => term > value),
        ) <=
      length
    );
  const squares = terms.reduce((total, term) => total + (term - sum / length) ** 2, 0);
  return isNear(Math.sqrt(squares / length)) || isNear(Math.sqrt(squares / (length - 1)));
}

/** The places of a line's numbers, but for zeros, which add up too easily. */
function numberPlaces({ cells }: Line): number[] {
  return [...cells.keys()].filter((place) => MARKS.some((mark) => readAmount(cells[place])?.[mark]));
}

class Arithmetic {
  readonly #slices: Slices;

  constructor(slices: Slices) {
    this.#slices = slices;
  }

  /** One total will do, since other columns may hold rates. Anything else must hold in every column. */
  async bearsOut(line: Line, statistic: Statistic, rows: Line[]): Promise<boolean> {
    const places = numberPlaces(line);
    for (const place of places) {
      const holds = await this.#holds(line, place, [statistic], rows, ROUNDED);
      if (holds === (statistic === 'sum')) return holds;
    }
    return statistic !== 'sum' && places.length > 0;
  }

  /** Whether each number of the line is one of these statistics. */
  async explains(line: Line, statistics: Statistic[], rows: Line[]): Promise<boolean> {
    const places = numberPlaces(line);
    for (const place of places) if (!(await this.#holds(line, place, statistics, rows, EXACT))) return false;
    return places.length > 0;
  }

  async #holds(line: Line, place: number, statistics: Statistic[], rows: Line[], slack: number): Promise<boolean> {
    const terms = { '.': [] as number[], ',': [] as number[] };
    await this.#slices.each(rows, 1, ({ cells }) => {
      const amount = readAmount(cells[place] ?? '');
      for (const mark of MARKS) if (amount?.[mark] !== undefined) terms[mark].push(amount[mark]);
    });
    const most = Math.max(terms['.'].length, terms[','].length, 1);
    return MARKS.some((mark) => {
      const value = readAmount(line.cells[place])?.[mark];
      if (value === undefined || terms[mark].length < most) return false;
      return statistics.some((statistic) => isStatistic(statistic, value, terms[mark], slack));
    });
  }
}

/** A cheap first look at a row that claims nothing: a sum is larger than the terms just above it. */
function towersOver(line: Line, above: Line[]): boolean {
  const size = ({ cells }: Line, place: number): number => {
    const amount = readAmount(cells[place] ?? '');
    return Math.abs(amount?.['.'] ?? amount?.[','] ?? 0);
  };
  return numberPlaces(line).every((place) => above.every((row) => size(row, place) < size(line, place)));
}

/** Whether the line has a gap where the rows have their names, or a name where they have figures. */
function standsOut({ cells: [first] }: Line, rows: Line[]): boolean {
  const others = cellsAt(rows.slice(0, SAMPLE_ROWS), 0);
  return first === '' ? others.every(Boolean) : isWord(first) && others.every((other) => other && !isWord(other));
}

/** Whether the line sums up all of `rows`. The less that it looks like a summary, the better the arithmetic must be. */
async function isSummary(line: Line, rows: Line[], arithmetic: Arithmetic): Promise<boolean> {
  const named = statisticNamed(line);
  if (named) return rows.length > 1 && arithmetic.bearsOut(line, named, rows);
  if (standsOut(line, rows)) {
    const terms = rows.length * numberPlaces(line).length;
    const statistics: Statistic[] = terms > rows.length && rows.length >= FEWEST_TERMS ? ['sum', 'mean'] : ['sum'];
    return rows.length > 1 && terms > 2 && arithmetic.explains(line, statistics, rows);
  }
  const above = rows.slice(-FEWEST_TERMS);
  return above.length === FEWEST_TERMS && towersOver(line, above) && arithmetic.explains(line, ['sum'], rows);
}

/** The rows that are named as totals, and add up those since the last such row. One at the top adds up those below. */
async function findTotals(lines: Line[], arithmetic: Arithmetic, slices: Slices): Promise<Set<Line>> {
  const named: number[] = [];
  await slices.each(lines, 1, (line, at) => statisticNamed(line) === 'sum' && named.push(at));
  const totals = new Set<Line>();
  for (const [index, at] of named.entries()) {
    const rows = at === 0 ? lines.slice(1, named[1]) : lines.slice((named[index - 1] ?? -1) + 1, at);
    // Between rows of data, a firm called "Total" may match in one column by chance.
    const isTotal = rows.length > 0 && (await arithmetic.bearsOut(lines[at], 'sum', rows));
    if (isTotal && (await arithmetic.explains(lines[at], ['sum', 'mean'], rows))) totals.add(lines[at]);
  }
  return totals;
}

export async function withoutSummaries(lines: Line[], slices: Slices): Promise<Line[]> {
  if (lines.length < 2) return lines;
  const arithmetic = new Arithmetic(slices);
  const totals = await findTotals(lines, arithmetic, slices);
  // Other summaries come last, and only the first of them may look like any row.
  let tail = lines.length;
  const mayBeOne = (line: Line): boolean => statisticNamed(line) !== undefined || standsOut(line, lines.slice(0, 2));
  while (tail > 1 && lines.length - tail < MOST_SUMMARIES && mayBeOne(lines[tail - 1])) tail--;
  tail--;
  const rows: Line[] = [];
  await slices.each(lines.slice(0, tail), 1, (line) => totals.has(line) || rows.push(line));
  for (const line of lines.slice(tail)) {
    if (!totals.has(line) && !(await isSummary(line, rows, arithmetic))) rows.push(line);
  }
  return rows;
}
