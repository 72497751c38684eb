// Markdown for docs/performance.md.

const threeDigits = (value) => String(Number(value.toPrecision(3)));

export const gflop = threeDigits;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const times = (ratio) => `${ratio < 10 ? ratio.toFixed(2) : threeDigits(ratio)}x`;
export const duration = (milliseconds) =>
  milliseconds < 1000 ? `${threeDigits(milliseconds)} ms` : `${threeDigits(milliseconds / 1000)} s`;

/** Each row is an object by column title. The columns are padded as Prettier would. */
export function table(rows) {
  const titles = [...new Set(rows.flatMap(Object.keys))];
  const cells = rows.map((row) => titles.map((title) => row[title] ?? ''));
  const widths = titles.map((title, column) => Math.max(3, title.length, ...cells.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  return [titles, widths.map((width) => '-'.repeat(width)), ...cells].map(line).join('\n');
}
