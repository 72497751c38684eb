// What `model.summary` gives.

import { showShape, volume, withLength } from '../base/shape.js';
import { showTable } from '../base/text-table.js';
import type { GraphSpec, NodeSpec } from '../graph/spec.js';
import type { ValueFacts } from '../protocol/reports.js';

export interface SummaryRow {
  name: string;
  ops: string[];
  /** Of one sample's output, with -1 for the length of a sequence. */
  shape: number[];
  /** Running statistics are no parameters, but count as bytes. A shared weight counts at its first layer. */
  parameters: number;
  trainableParameters: number;
  weightBytes: number;
  /** For one sample, or one token of a sequence. */
  outputBytes: number;
  /** The ops whose work another op does, and that op's layer. */
  fused: { op: string; into: string }[];
}

const NO_WEIGHTS = { parameters: 0, trainableParameters: 0, weightBytes: 0 };

/** A model's layers. As a string it is a table. */
export class Summary {
  readonly layers: SummaryRow[];
  readonly parameters: number;
  readonly trainableParameters: number;
  readonly weightBytes: number;

  /** @internal */
  constructor({ values }: GraphSpec, facts: ValueFacts[], rates: Map<string, number>) {
    const rows = new Map<string, SummaryRow>();
    const counted = new Set<number>();
    values.forEach((value, place) => {
      if (value.kind !== 'node' && value.kind !== 'input') return;
      const { name, op = 'input', inputs = [] } = value as Partial<NodeSpec> & { name: string };
      const { shape, fusedInto } = facts[place];
      const before = rows.get(name) ?? { name, ops: [], fused: [], ...NO_WEIGHTS };
      const row: SummaryRow = { ...before, shape, outputBytes: 4 * volume(withLength(shape, 1)) };
      rows.set(name, row);
      row.ops.push(op);
      if (fusedInto) row.fused.push({ op, into: (values[fusedInto] as NodeSpec).name });
      for (const input of inputs) {
        const weight = values[input];
        if (weight.kind !== 'weight' || counted.has(input)) continue;
        counted.add(input);
        const count = weight.follows === undefined ? volume(weight.shape) : 0;
        row.parameters += count;
        row.trainableParameters += rates.has(weight.name) ? count : 0;
        row.weightBytes += facts[input].bytes;
      }
    });
    this.layers = [...rows.values()];
    const total = (key: keyof typeof NO_WEIGHTS): number => this.layers.reduce((sum, row) => sum + row[key], 0);
    this.parameters = total('parameters');
    this.trainableParameters = total('trainableParameters');
    this.weightBytes = total('weightBytes');
  }

  toString(): string {
    const show = (count: number): string => (count ? count.toLocaleString('en') : '');
    const counts = (of: typeof NO_WEIGHTS) => [of.parameters, of.trainableParameters, of.weightBytes].map(show);
    const cells = (row: SummaryRow): string[] => [
      row.name,
      row.ops.join(', '),
      row.fused.map(({ op, into }) => (into === row.name ? op : `${op} into ${into}`)).join(', '),
      showShape(row.shape),
      ...counts(row),
      show(row.outputBytes),
    ];
    const heading = ['layer', 'ops', 'fused', 'shape', 'parameters', 'trainable', 'weight bytes', 'output bytes'];
    return showTable([heading, ...this.layers.map(cells), ['total', '', '', '', ...counts(this), '']], 4);
  }
}
