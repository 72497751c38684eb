/** Lines up rows of cells as text. The first `textColumns` go to the left, and the others to the right. */
export function showTable(rows: string[][], textColumns: number): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const align = (cell: string, column: number) => cell[column < textColumns ? 'padEnd' : 'padStart'](widths[column]);
  return rows.map((row) => row.map(align).join('  ').trimEnd()).join('\n');
}
