// The Table tab: a TableModel that predicts one column of a CSV file from the others.

import { TableModel } from 'wasmtrain/table';
import { modelExports } from '../shell/exports.js';
import { fitAndTry } from '../shell/fitting.js';
import { split } from '../shell/split.js';
import type { ModelChoice, Task } from '../shell/task.js';
import { Workbench } from '../shell/workbench.js';
import { findingsOf } from './findings.js';
import { homes } from './homes.js';
import { ProblemCard } from './problem-card.js';
import { guessProblem, rowsWithTarget, type Problem, type Row } from './problem.js';
import './style.css';
import { TrialCard } from './trial-card.js';

const NETWORK: ModelChoice = { id: 'table', title: 'Small network' };

const trialCard = new TrialCard();

function splitRows(problem: Problem): { training: Row[]; heldOut: Row[] } {
  const labelOf = (row: Row) => (problem.kind === 'classification' ? String(row[problem.target]) : '');
  const { training, heldOut } = split(rowsWithTarget(problem).map((row) => ({ row, label: labelOf(row) })));
  return { training: training.map(({ row }) => row), heldOut: heldOut.map(({ row }) => row) };
}

const task: Task<Problem, TableModel> = {
  id: 'table',
  wording: {
    headline: 'Predict a column of your spreadsheet',
    intro: 'Drop a CSV file and pick a column. The model learns it from the others.',
    sample: 'Train on home prices',
    sampleHint: 'Made-up homes · no download',
    data: 'Add a table',
    train: 'Train on this table',
    trial: 'Try it',
  },
  models: [NETWORK],
  sample: { model: NETWORK, load: () => guessProblem(homes()) },
  dataCard: new ProblemCard(),
  trialCard,
  subjectOf: ({ sheet, target }) => `“${target}” of ${sheet.name}`,
  open: (_, { target, kind }, { signal }) => TableModel.create({ target, task: kind, signal }),

  async train(table, problem, options) {
    const { training, heldOut } = splitRows(problem);
    await fitAndTry(table, { training, heldOut }, options, (rows) => trialCard.show(table, problem, rows));
    return findingsOf(table, problem, heldOut, options.signal);
  },

  exports: (table) => modelExports('table', table),
};

export function mount(root: HTMLElement): Promise<void> {
  return new Workbench(task).mount(root);
}
