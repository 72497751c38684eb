import { isRecord } from './options.js';

/** JSON that is the same whether settings were made or loaded: keys are in order, and false ones are left out. */
export function orderedJson(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) => {
    if (!isRecord(each)) return each;
    const entries = Object.entries(each).filter(([, setting]) => setting !== false);
    return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
