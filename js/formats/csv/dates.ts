// Dates as people and spreadsheets write them.

import { monthNamed, wordsIn } from './calendar-words.js';
import { plainSpelling } from './numbers.js';

export type DateOrder = 'dmy' | 'mdy';

/** A cell as ISO 8601, under each order that makes sense of it. A year of two digits is still without its century. */
export type Day = Partial<Record<DateOrder, string>>;

const CLOCK = String.raw`(?<hours>\d\d?)(?<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:(?<half>[ap])\.? ?m\.?)?`;
const ZONE = String.raw`(?<utc>Z|UTC|GMT)?(?:(?<sign>[-+])(?<ahead>\d\d?):?(?<minutes>\d\d)?)?(?: ?[A-Z]{1,3}T| \(.*\))?`;
const TIME = new RegExp(String.raw`(?:,? +|T)${CLOCK} ?${ZONE}(?: Uhr)?(?<year> \d{4})?$`, 'i');

const YEAR_FIRST = /^(\d{4})([-/]|\. ?)(\d\d?)\2(\d\d?)\.?$/;
const YEAR_LAST = /^(\d\d?)([-/])(\d\d?)\2(\d{4}|\d\d)$/;
/** With fewer digits it may be a version. */
const DOTTED = /^(\d\d?)\. ?(\d\d?)\. ?(\d{4})\.?$|^(\d\d)\.(\d\d)\.(\d\d)$/;
const MONTH_LAST = /^((?:19|20)\d\d)[-/](\d\d)$/;
const MONTH_FIRST = /^(\d\d?)[-/]((?:19|20)\d\d)$/;

const twoDigits = (value: string | number): string => String(value).padStart(2, '0');
const either = (date: string | undefined): Day => ({ dmy: date, mdy: date });

function iso(year: string, month: string | number, day?: string): string | undefined {
  const date = new Date(Date.UTC(Number(year.padStart(4, '20')), Number(month) - 1, Number(day ?? 1)));
  if (date.getUTCMonth() !== Number(month) - 1) return undefined;
  return [year, twoDigits(month), ...(day ? [twoDigits(day)] : [])].join('-');
}

/** Such as "Monday, 15 January 2024", "15 de enero de 2024", "2024年1月15日" and "Jan 2024". */
function readWorded(text: string): string | undefined {
  const numbers = text.match(/\d+/g) ?? [];
  const isYearFirst = numbers[0]?.length === 4;
  const [year, ...others] = isYearFirst ? numbers : [...numbers].reverse();
  const hasYear = year?.length === 4 || (year?.length === 2 && others.length === 1);
  const words = wordsIn(text);
  if (!hasYear || others.some(({ length }) => length > 2) || words.length === 0) return undefined;
  if (others.length === 0 && !/^(19|20)\d\d$/.test(year)) return undefined;

  const meanings = words.map(monthNamed);
  if (meanings.includes(undefined)) return undefined;
  // A weekday comes before the month, and may be spelled as one is.
  const month = meanings.filter(Boolean).pop();
  if (month) return others.length <= 1 ? iso(year, month, others[0]) : undefined;
  return isYearFirst && others.length <= 2 && /[月월]/.test(text) ? iso(year, others[0], others[1]) : undefined;
}

function readDate(text: string): Day {
  let parts;
  if ((parts = YEAR_FIRST.exec(text))) return either(iso(parts[1], parts[3], parts[4]));
  if ((parts = DOTTED.exec(text)?.filter(Boolean))) return either(iso(parts[3], parts[2], parts[1]));
  if ((parts = MONTH_LAST.exec(text))) return either(iso(parts[1], parts[2]));
  if ((parts = MONTH_FIRST.exec(text))) return either(iso(parts[2], parts[1]));
  parts = YEAR_LAST.exec(text);
  if (!parts) return either(readWorded(text));
  return { dmy: iso(parts[4], parts[3], parts[1]), mdy: iso(parts[4], parts[1], parts[3]) };
}

/** A zone that is only named, as "CST" is, may be one of several, so that time stays local. */
function isoTime({ hours, rest, half, utc, sign, ahead, minutes = '00' }: Record<string, string>): string {
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : hours;
  const zone = sign ? `${sign}${twoDigits(ahead)}:${minutes}` : utc ? 'Z' : '';
  return `T${twoDigits(hour)}${rest.replace(',', '.')}${zone}`;
}

const LONGEST = 80;

export function readDay(cell: string): Day | undefined {
  if (cell.length < '1/1/24'.length || cell.length > LONGEST) return undefined;
  const text = plainSpelling(cell);
  const time = TIME.exec(text);
  const { dmy, mdy } = readDate(text.slice(0, time?.index) + (time?.groups?.year ?? ''));
  const suffix = time?.groups ? isoTime(time.groups) : '';
  return (dmy ?? mdy) ? { dmy: dmy && dmy + suffix, mdy: mdy && mdy + suffix } : undefined;
}

/** Its year, if that has only two digits. */
export function shortYear(date: string): number | undefined {
  return date[2] === '-' ? Number(date.slice(0, 2)) : undefined;
}

/** The year that ends in these two digits, of the hundred up to `lastYear`. */
const fullYear = (short: number, lastYear: number): number => lastYear - ((lastYear - short) % 100);

export function withCentury(date: string, lastYear: number): string {
  const short = shortYear(date);
  return short === undefined ? date : fullYear(short, lastYear) + date.slice(2);
}

const MOST_YEARS_AHEAD = 20;
const BIRTH = /birth|born|\bdob\b|geb(urt|oor|oren)|naiss|nacim|nasc|urodz|рожд|出生|生年/i;

/** The end of the century that keeps a column's two-digit years closest together. Births are never to come. */
export function lastYearFor(column: string, shortYears: number[]): number {
  const now = new Date().getUTCFullYear();
  const ahead = BIRTH.test(column.replaceAll('_', ' ')) ? 0 : MOST_YEARS_AHEAD;
  function spanUpTo(lastYear: number): number {
    const years = shortYears.map((short) => fullYear(short, lastYear));
    return Math.max(...years) - Math.min(...years);
  }
  let best = now;
  for (let year = now; year <= now + ahead; year++) if (spanUpTo(year) <= spanUpTo(best)) best = year;
  return best;
}
