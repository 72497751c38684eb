// What a task remembers of its earlier fits, so that a later one does not erase them.

import type { Body, Head } from '../head.js';
import type { Undo } from '../undo.js';
import type { Rehearsal } from './rehearsal.js';
import { widenSummary, type Summary } from './summary.js';

/** How one run keeps what its data does not show. */
export interface Plan {
  /** Stands for the run's data. */
  key: string;
  /** The part of the summary that the data does not take the place of. */
  missing: Summary;
  rehearsal?: Rehearsal;
  /** The factor on the rates of the layers that make the rehearsed features. */
  bodyRate: number;
  /** The factor on the head's rate. */
  headRate: number;
}

export class Memory {
  /** Absent if the task learned elsewhere: in 0.1.0, in a federation, or as an adapter's head. */
  summary?: Summary;
  /** Of the last run. Another on the same data follows it too, which makes resuming and extending exact. */
  plan?: Plan;

  constructor(summary?: Summary) {
    this.summary = summary;
  }

  forget(): void {
    this.summary = undefined;
    this.plan = undefined;
  }

  /** For just before `head` grows. It leaves a group for each unit that keeps its weights, of `guess` examples if unknown. */
  makeRoom(head: Head, body: Body | undefined, guess: number): Undo {
    const { summary, plan } = this;
    const known = head.keeps(body) ? head.settings.labels : [];
    const groups = known.map((_, place) => (summary ? (summary.groups[place] ?? { count: 0 }) : { count: guess }));
    this.summary = { groups, variance: known.length > 0 ? summary?.variance : undefined };
    if (body?.widenInput) this.summary = widenSummary(this.summary, body.widenInput);
    if (body) this.plan = undefined;
    return () => void Object.assign(this, { summary, plan });
  }
}
