// Averaging makes sense only if a weight means the same on every device. Left alone, a task would order its labels and
// scale its columns by the local data, so they are settled before the first round and may not change.

import { describe, invalid, quoteAll } from '../base/errors.js';
import { isRecord } from '../base/options.js';
import type { Session } from '../model/session.js';

export interface Conventions {
  labels?: string[];
  exampleRows?: unknown[];
}

/** Has the task make ready to train on `data`, and take no step. */
type DryRun = (data: unknown) => Promise<void>;

/** What may have to be settled of a model or task. A classifier has a head, and a table has columns. */
export interface Member {
  labels?: string[];
  head?: { labelsWith(seen: string[]): string[]; grow(labels: string[]): Promise<unknown> };
  columns?: { name: string; categories?: string[] }[];
}

const sameLabels = (a: readonly unknown[], b: readonly unknown[]): boolean =>
  a.length === b.length && a.every((label, index) => String(label) === String(b[index]));

function refuseStrangeLabels(examples: unknown, labels: string[]): void {
  if (!Array.isArray(examples)) return;
  const index = examples.findIndex((each) => isRecord(each) && !labels.includes(each.label as string));
  if (index < 0) return;
  const { label } = examples[index] as { label: unknown };
  throw invalid(`examples[${index}].label is ${describe(label)}, but the federation's labels are ${quoteAll(labels)}.`);
}

async function settleLabels(head: Required<Member>['head'], session: Session, data: unknown, { labels }: Conventions) {
  const agreed = head.labelsWith(labels ?? []);
  if (agreed.length < 2) {
    throw invalid('joinFederation needs the option "labels": two or more, and in the same order on every device.');
  }
  if (labels && !sameLabels(agreed, labels)) {
    const own = `the classifier would have ${quoteAll(agreed)}`;
    throw invalid(
      `labels of joinFederation are ${quoteAll(labels)}, but ${own}. Begin with those that it has learned.`,
    );
  }
  refuseStrangeLabels(data, agreed);
  await session.calls.change('joinFederation', undefined, () => head.grow(agreed));
}

async function settleColumns(session: Session, dryRun: DryRun, { exampleRows }: Conventions): Promise<void> {
  const isSettled = (await session.engine.call('updates', [])) > 0;
  if (!isSettled && !exampleRows) {
    const what = "rows that show the columns' scales, categories and labels";
    throw invalid(`joinFederation needs the option "exampleRows": ${what}, the same on every device.`);
  }
  if (exampleRows) await dryRun(exampleRows);
  // A table model holds on to its columns from its first update.
  if (!isSettled) await session.engine.call('setUpdates', [1]);
}

/** What the weights stand for: each label, and each category of each column. */
function meaningsOf({ labels = [], columns = [] }: Member): string[] {
  const categories = columns.flatMap(({ name, categories = [] }) =>
    categories.map((each) => `${describe(each)} in ${describe(name)}`),
  );
  return [...labels.map((label) => `the label ${describe(label)}`), ...categories];
}

export class Agreement {
  readonly #task: Member;
  readonly #meanings: string[];

  private constructor(task: Member) {
    this.#task = task;
    this.#meanings = meaningsOf(task);
  }

  static async settle(task: Member, session: Session, data: unknown, dryRun: DryRun, conventions: Conventions) {
    if (conventions.labels && !task.head)
      throw invalid('labels of joinFederation is for classifiers of photos and texts.');
    if (conventions.exampleRows && !task.columns) throw invalid('exampleRows of joinFederation is for a TableModel.');
    if (task.head) await settleLabels(task.head, session, data, conventions);
    else if (task.columns) await settleColumns(session, dryRun, conventions);
    return new Agreement(task);
  }

  /** For after a `fit`, which makes room for whatever is new in its data. */
  checkUnchanged(): void {
    const fresh = meaningsOf(this.#task).find((meaning, index) => meaning !== this.#meanings[index]);
    if (fresh === undefined) return;
    throw invalid(
      `This device's data has ${fresh}, which the federation does not. Every device must know it at the start.`,
    );
  }

  /** A server may name its labels, and then they must be the task's. */
  checkLabels(theirs: unknown): void {
    const { labels } = this.#task;
    if (!Array.isArray(theirs) || !labels || sameLabels(theirs, labels)) return;
    throw invalid(`The server's labels are ${quoteAll(theirs as string[])}, but the model's are ${quoteAll(labels)}.`);
  }
}
