// How a table's model did on the rows that it was not trained on.

import type { Prediction, TableModel } from 'wasmtrain/table';
import { classifierFindings, MOST_MISTAKES, nothingHeldOut, part } from '../shell/findings.js';
import { grid, type Cell } from '../shell/grid.js';
import type { Findings } from '../shell/task.js';
import { counted, fold, rounded } from '../shell/wording.js';
import { inputColumns, type Problem, type Row } from './problem.js';
import { scatter } from './scatter.js';

function rowGrid(name: string, problem: Problem, misses: { row: Row; answer: Cell }[]): HTMLElement {
  const columns = [problem.target, ...inputColumns(problem)];
  const rows = misses.map(({ row, answer }) => [answer, ...columns.map((column) => row[column])]);
  return grid(name, ['It said', ...columns], rows, [0]);
}

function regressionFindings(problem: Problem, rows: Row[], answers: number[]): Findings {
  const outcomes = rows.map((row, index) => {
    const truth = Number(row[problem.target]);
    const answer = answers[index];
    return { row, truth, answer, miss: Math.abs(answer - truth) };
  });
  const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const average = mean(outcomes.map(({ truth }) => truth));
  const blindMiss = mean(outcomes.map(({ truth }) => Math.abs(truth - average)));
  const worst = [...outcomes]
    .sort((a, b) => b.miss - a.miss)
    .slice(0, MOST_MISTAKES)
    .map(({ row, answer }) => ({ row, answer: Number(answer.toPrecision(4)) }));
  return {
    figure: rounded(mean(outcomes.map(({ miss }) => miss))),
    summary:
      `off on average, over ${counted(rows.length, 'row')} kept out of training. ` +
      `Always answering their mean would be ${rounded(blindMiss)} off.`,
    details: [
      part('Answers against the truth', scatter(outcomes)),
      part('Where it was furthest off', rowGrid('Rows where it was furthest off', problem, worst)),
    ],
  };
}

export async function findingsOf(
  table: TableModel,
  problem: Problem,
  rows: Row[],
  signal: AbortSignal,
): Promise<Findings> {
  if (rows.length === 0) return nothingHeldOut('row');
  const answers = await table.predict(rows, { topK: 1, signal });
  if (problem.kind === 'regression') return regressionFindings(problem, rows, answers as number[]);

  // The model takes labels that differ only in letter case for one.
  const labels = table.labels.map(String);
  const spellings = new Map(labels.map((label) => [fold(label), label]));
  const outcomes = rows.map((row, index) => {
    const cell = String(row[problem.target]);
    const [best] = answers[index] as Prediction[];
    return { row, label: spellings.get(fold(cell)) ?? cell, answer: String(best.label) };
  });
  return classifierFindings('row', labels, outcomes, (misses) => rowGrid('Rows that it got wrong', problem, misses));
}
