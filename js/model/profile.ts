// What `model.profile` gives.

import { showTable } from '../base/text-table.js';
import type { Timing } from '../protocol/reports.js';

/** The figures are for one step. */
export interface ProfileRow extends Timing {
  gflopsPerSecond: number;
}

function total(rows: Timing[]): Pick<ProfileRow, 'milliseconds' | 'flops' | 'gflopsPerSecond'> {
  const milliseconds = rows.reduce((sum, row) => sum + row.milliseconds, 0);
  const flops = rows.reduce((sum, row) => sum + row.flops, 0);
  return { milliseconds, flops, gflopsPerSecond: milliseconds && flops / milliseconds / 1e6 };
}

function merge(rows: Timing[]): ProfileRow[] {
  const groups = new Map<string, Timing[]>();
  for (const row of rows) {
    const key = [row.op, row.pass, row.layer].join();
    groups.set(key, [...(groups.get(key) ?? []), row]);
  }
  return [...groups.values()].map((group) => ({ ...group[0], ...total(group) }));
}

/** Where the time of one step goes. As a string it is two tables. */
export class Profile {
  readonly milliseconds: number;
  readonly flops: number;
  readonly gflopsPerSecond: number;
  /** A row for each layer, op and pass, in the order in which they run. */
  readonly layers: ProfileRow[];
  /** The same without the layers' names, slowest first. */
  readonly ops: ProfileRow[];

  /** @internal */
  constructor(timings: Timing[], steps: number) {
    this.layers = merge(timings.map((row) => ({ ...row, milliseconds: row.milliseconds / steps })));
    this.ops = merge(this.layers.map((row) => ({ ...row, layer: '' }))).sort((a, b) => b.milliseconds - a.milliseconds);
    ({ milliseconds: this.milliseconds, flops: this.flops, gflopsPerSecond: this.gflopsPerSecond } = total(this.ops));
  }

  toString(): string {
    const figures = ({ milliseconds, flops, gflopsPerSecond }: ReturnType<typeof total>): string[] => [
      milliseconds.toFixed(2),
      `${((100 * milliseconds) / this.milliseconds || 0).toFixed(1)}%`,
      flops ? (flops / 1e6).toFixed(1) : '',
      flops ? gflopsPerSecond.toFixed(1) : '',
    ];
    const cells = (row: ProfileRow): string[] => [row.layer, row.op, row.pass, ...figures(row)];
    const heading = ['layer', 'op', 'pass', 'ms', 'share', 'MFLOP', 'GFLOP/s'];
    const gap = heading.map(() => '');
    const last = ['total', '', '', ...figures(this)];
    return showTable([heading, ...this.layers.map(cells), gap, ...this.ops.map(cells), last], 3);
  }
}
