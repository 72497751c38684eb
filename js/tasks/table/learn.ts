// From rows to a schema.

import { describe, invalid, quoteAll } from '../../base/errors.js';
import { findName, nameKey } from '../../formats/csv/cells.js';
import type { Column } from './column.js';
import { extendColumn, learnColumn, settleColumns, type Learning } from './learn-columns.js';
import { extendTarget, learnTarget, targetColumn } from './learn-target.js';
import type { Choices, Schema, TableColumn } from './schema.js';
import type { Table } from './table.js';

export const LEARNER = { learnColumn, extendColumn, learnTarget, extendTarget };
export type Learner = typeof LEARNER;

/** So that neither the order of a file's columns nor the spelling of their names makes a difference. */
function inOrder(names: string[]): string[] {
  const keyed = names.map((name) => ({ name, key: `${nameKey(name)} ${name}` }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ name }) => name);
}

export async function learnSchema(
  table: Table,
  choices: Choices,
  learner: Learner,
  learning: Learning,
): Promise<Schema> {
  const answers = targetColumn(table, choices.target);
  const target = await learner.learnTarget(answers, choices, learning.slices);
  const chosen = new Map(
    Object.entries(choices.columns ?? {}).map(([wanted, type]) => {
      const name = findName(table.names, wanted);
      if (name !== undefined) return [name, type];
      throw invalid(`The option "columns" has ${describe(wanted)}, but the rows have ${quoteAll(table.names)}.`);
    }),
  );

  const columns: TableColumn[] = [];
  for (const name of inOrder(table.names)) {
    const column = table.column(name) as Column;
    if (column !== answers) columns.push(await learner.learnColumn(column, chosen.get(name), learning));
  }
  if (columns.some(({ type }) => type !== 'ignore')) {
    return { columns: settleColumns(columns, [], table.count, learning), target };
  }
  const leftOut =
    columns.length > 0 ? `, since ${quoteAll(columns.map(({ name }) => name))} are ids, constant or ignored` : '';
  throw invalid(
    `No column is left to learn from${leftOut}. Give one a type in the option "columns", or add more rows.`,
  );
}

/** Adds the labels and categories of more rows, and the columns that are no longer constant. */
export async function extendSchema(
  known: Schema,
  table: Table,
  choices: Choices,
  learner: Learner,
  learning: Learning,
): Promise<Schema> {
  const columns: TableColumn[] = [];
  for (const each of known.columns) {
    const column = table.column(each.name);
    columns.push(column ? await learner.extendColumn(each, column, learning) : each);
  }
  const target = await learner.extendTarget(known.target, targetColumn(table, choices.target), learning.slices);
  return { columns: settleColumns(columns, known.columns, table.count, learning), target };
}
