// What Intl knows of money.

import type { DecimalMark } from './cells.js';

/** Written at home, but not in English. */
const LOCAL_SIGNS = {
  US$: 'USD',
  'Rs.': 'INR',
  'kr.': 'DKK',
  'Fr.': 'CHF',
  'S/': 'PEN',
  TL: 'TRY',
  円: 'JPY',
  元: 'CNY',
};

let codesBySign: Map<string, string[]> | undefined;

function signOf(currency: string, currencyDisplay: 'symbol' | 'narrowSymbol'): string {
  const parts = new Intl.NumberFormat('en', { style: 'currency', currency, currencyDisplay }).formatToParts(0);
  return parts.find(({ type }) => type === 'currency')?.value ?? currency;
}

function listSigns(): Map<string, string[]> {
  const signs = new Map(Object.entries(LOCAL_SIGNS).map(([sign, code]) => [sign, [code]]));
  const codes = Intl.supportedValuesOf?.('currency') ?? [];
  const add = (sign: string, code: string): unknown => signs.set(sign, [...(signs.get(sign) ?? []), code]);
  // The first code for a sign is the one that it stands for in English.
  for (const code of codes) add(signOf(code, 'symbol'), code);
  for (const code of codes) {
    add(code, code);
    add(signOf(code, 'narrowSymbol'), code);
  }
  return signs;
}

/** The currencies that a sign or a code may stand for, the likeliest first. */
export function currenciesOf(sign: string): string[] {
  return (codesBySign ??= listSigns()).get(sign) ?? [];
}

export function isCurrency(sign: string): boolean {
  return /\p{Sc}/u.test(sign) || currenciesOf(sign).length > 0;
}

/** The decimal mark of a currency's own country. The euro has many. */
export function homeMark(sign: string): DecimalMark | undefined {
  const [code] = currenciesOf(sign);
  if (code === undefined || /^(EU|X)/.test(code)) return undefined;
  const locale = new Intl.Locale(`und-${code.slice(0, 2)}`).maximize();
  return (0.5).toLocaleString(locale.baseName).includes(',') ? ',' : '.';
}
