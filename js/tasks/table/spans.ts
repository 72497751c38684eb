// Quantities that `readCsv` leaves as text, since no one number or day says the same. A model still needs their order.

import { convertUnit } from '../../formats/csv/units.js';

const CLOCK = /^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?$/i;
const TWO_UNITS = /^(\d+) ?([a-z]+|['’]) ?(\d+(?:\.\d+)?) ?([a-z]+|["”])$/i;
const PERIOD = /^(?:(\d{4})[- ]?([QW])(\d\d?)|([QW])(\d\d?)[-/ ](\d{4}))$/i;

/** What "1:30", "1h 30min" and 5'11" come to, in seconds or metres, or else in `unit`. */
export function readSpan(text: string, unit: string | undefined): number | undefined {
  const clock = CLOCK.exec(text);
  if (clock) {
    const [, hours, minutes, seconds = 0, half] = clock;
    const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
    // Beside a unit, "1:30" may be hours or minutes.
    return unit ? undefined : 3600 * hour + 60 * Number(minutes) + Number(seconds);
  }
  const parts = TWO_UNITS.exec(text);
  if (!parts) return undefined;
  const [, whole, large, rest, small] = parts;
  for (const base of unit ? [unit] : ['s', 'm', 'kg']) {
    const first = convertUnit(Number(whole), large, base);
    const second = convertUnit(Number(rest), small === 'm' && large === 'h' ? 'min' : small, base);
    if (first !== undefined && second !== undefined) return first + second;
  }
  return undefined;
}

/** A day at the start of a quarter or a week, such as "2024-Q1" or "2024-W05". */
export function readPeriod(text: string): string | undefined {
  const parts = PERIOD.exec(text);
  if (!parts) return undefined;
  const year = Number(parts[1] ?? parts[6]);
  const before = Number(parts[3] ?? parts[5]) - 1;
  const isQuarter = /q/i.test(parts[2] ?? parts[4]);
  const start = new Date(isQuarter ? Date.UTC(year, 3 * before) : Date.UTC(year, 0, 1 + 7 * before));
  return start.getUTCFullYear() === year ? start.toISOString().slice(0, 10) : undefined;
}
