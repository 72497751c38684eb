// From one unit to another. The package "convert" knows the measures.

import { convert, getMeasureKind, type Unit } from 'convert';
import { currenciesOf, isCurrency } from './currencies.js';

/** Everyday spellings that the package lacks, or takes for kilobits and grains. */
const SPELLINGS = new Map(Object.entries({ KB: 'kB', gr: 'g', hr: 'h', sec: 's', '’': 'ft', '”': 'in' }));

const MULTIPLES: Record<string, number> = {
  k: 1e3,
  K: 1e3,
  m: 1e6,
  M: 1e6,
  B: 1e9,
  bn: 1e9,
  million: 1e6,
  billion: 1e9,
  T: 1e12,
};

function measureNamed(unit: string): Unit | undefined {
  const names = [unit, unit.toLowerCase(), unit.toLowerCase().replace(/s?\.?$/, '')];
  const known = names.map((name) => SPELLINGS.get(name) ?? name).find((name) => getMeasureKind(name) !== undefined);
  return known as Unit | undefined;
}

export function isMeasure(unit: string): boolean {
  return measureNamed(unit) !== undefined;
}

/** "$M" is a million of "$", and "K" a thousand of nothing. A bare "m" is a metre. */
export function splitMultiple(unit: string): { base: string; factor: number } {
  const [, base, multiple] = /^(.*?)(bn|[mb]illion|[kKmMBT])$/.exec(unit) ?? [];
  const isMultiple =
    base === '' ? multiple !== 'm' : base !== undefined && isCurrency(base) && currenciesOf(unit).length === 0;
  return isMultiple ? { base, factor: MULTIPLES[multiple] } : { base: unit, factor: 1 };
}

/** As "€" and "EUR" are, or "Jahr" and "Jahre". */
function areSame(a: string, b: string): boolean {
  if (a === b || currenciesOf(a).some((code) => code === currenciesOf(b)[0])) return true;
  if (currenciesOf(b).some((code) => code === currenciesOf(a)[0])) return true;
  const [short, long] = [a, b].map((unit) => unit.toLowerCase()).sort((x, y) => x.length - y.length);
  return short.length > 1 && long.startsWith(short) && /^(e?[sn]?|\.)$/.test(long.slice(short.length));
}

/** Drops the noise of binary fractions, so that 700 g are 0.7 kg. */
const rounded = (value: number): number => Number(value.toPrecision(14));

/** Undefined if the units measure different things, or are different currencies. */
export function convertUnit(value: number, from: string, to: string): number | undefined {
  if (from === to) return value;
  const [source, target] = [from, to].map(splitMultiple);
  if (areSame(source.base, target.base)) return rounded((value * source.factor) / target.factor);
  const [given, wanted] = [from, to].map(measureNamed);
  if (!given || !wanted || getMeasureKind(given) !== getMeasureKind(wanted)) return undefined;
  return rounded(convert(value, given).to(wanted));
}
