// The words of dates, from Intl.

/** The first of these to use a word settles its meaning. */
const LANGUAGES = 'en de fr es pt it nl sv da nb fi pl cs sk hu ro tr el ru uk bg id ms he ar hi ja zh ko'.split(' ');

/** English that Intl does not write. */
const OTHER_WORDS = { sept: 9, st: 0, nd: 0, rd: 0, th: 0, of: 0, er: 0, tues: 0, thur: 0, thurs: 0 };

const FORMATS: Intl.DateTimeFormatOptions[] = [
  { dateStyle: 'full', timeStyle: 'short' },
  { weekday: 'short', day: 'numeric', month: 'short', year: 'numeric' },
  { month: 'long' },
  { month: 'short' },
];

/** A month's number, or 0 for a word that only goes with dates, such as a weekday or "de". */
const meanings = new Map(Object.entries(OTHER_WORDS));
let languagesLearned = 0;

export function wordsIn(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{M}]+/gu) ?? [];
}

function learn(language: string): void {
  for (const options of FORMATS) {
    const format = new Intl.DateTimeFormat(language, { ...options, calendar: 'gregory', timeZone: 'UTC' });
    for (let month = 1; month <= 12; month++) {
      // The firsts of a year's months fall on every weekday.
      const parts = format.formatToParts(Date.UTC(2023, month - 1)).filter(({ type }) => type !== 'dayPeriod');
      const name = parts.find(({ type, value }) => type === 'month' && !/\d/.test(value))?.value ?? '';
      for (const word of wordsIn(parts.map(({ value }) => value).join(''))) {
        if (!meanings.get(word)) meanings.set(word, wordsIn(name).includes(word) ? month : 0);
      }
    }
  }
}

/** Undefined for a word that is no part of a date. */
export function monthNamed(word: string): number | undefined {
  // A weekday in one language may be a month in a later one, so only a month ends the search.
  while (!meanings.get(word) && languagesLearned < LANGUAGES.length) learn(LANGUAGES[languagesLearned++]);
  return meanings.get(word);
}
