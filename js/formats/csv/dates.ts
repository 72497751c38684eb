// Dates as people and spreadsheets write them.

export type DateOrder = 'dmy' | 'mdy';

/** A cell as ISO 8601, under each order that makes sense of it. */
export type Day = Partial<Record<DateOrder, string>>;

const MONTHS = 'january february march april may june july august september october november december'.split(' ');

const TIME = /[ T](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)?(Z|[-+]\d\d:\d\d)?$/i;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/])(\d\d?)\2(\d{4}|\d\d)$/;
const DOTTED = /^(\d\d?)\.(\d\d?)\.(\d{4})$/;
const DAY_AND_NAME = /^(\d\d?)[- ]([a-z]{3,9})[- ](\d{4}|\d\d)$/i;
const NAME_AND_DAY = /^([a-z]{3,9})\.? (\d\d?),? (\d{4})$/i;

function monthNamed(name: string): number {
  return MONTHS.findIndex((month) => month.startsWith(name.toLowerCase())) + 1;
}

function iso(year: string, month: string | number, day: string): string | undefined {
  // Two digits stand for 1969 to 2068, as in POSIX.
  const century = year.length > 2 ? 0 : Number(year) < 69 ? 2000 : 1900;
  const date = new Date(Date.UTC(century + Number(year), Number(month) - 1, Number(day)));
  return date.getUTCMonth() === Number(month) - 1 ? date.toISOString().slice(0, 10) : undefined;
}

function readDate(text: string): Day {
  const either = (date: string | undefined): Day => ({ dmy: date, mdy: date });
  let parts;
  if ((parts = YEAR_FIRST.exec(text))) return either(iso(parts[1], parts[3], parts[4]));
  if ((parts = DOTTED.exec(text))) return either(iso(parts[3], parts[2], parts[1]));
  if ((parts = DAY_AND_NAME.exec(text))) return either(iso(parts[3], monthNamed(parts[2]), parts[1]));
  if ((parts = NAME_AND_DAY.exec(text))) return either(iso(parts[3], monthNamed(parts[1]), parts[2]));
  parts = YEAR_LAST.exec(text);
  return parts ? { dmy: iso(parts[4], parts[3], parts[1]), mdy: iso(parts[4], parts[1], parts[3]) } : {};
}

function isoTime([, hours, rest, half, zone = '']: RegExpExecArray): string {
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : hours;
  return `T${String(hour).padStart(2, '0')}${rest}${zone.toUpperCase()}`;
}

export function readDay(cell: string): Day | undefined {
  if (cell.length < '1/1/24'.length) return undefined;
  const time = TIME.exec(cell);
  const { dmy, mdy } = readDate(cell.slice(0, time?.index));
  const suffix = time ? isoTime(time) : '';
  return (dmy ?? mdy) ? { dmy: dmy && dmy + suffix, mdy: mdy && mdy + suffix } : undefined;
}
