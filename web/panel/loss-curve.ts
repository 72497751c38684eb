import type { FitResult } from '../../js/protocol/reports.js';

const MOST_POINTS = 256;

/** The mean loss of `count` steps, the last of which is `step`. */
export interface Point {
  step: number;
  count: number;
  loss: number;
  validation?: number;
}

function merge(first: Point, second?: Point): Point {
  if (!second) return first;
  const count = first.count + second.count;
  const loss = (first.loss * first.count + second.loss * second.count) / count;
  return { step: second.step, count, loss, validation: second.validation ?? first.validation };
}

/** A run's losses in a bounded number of points: whenever there are too many, neighbours merge. */
export class LossCurve {
  points: Point[];
  #stepsPerPoint: number;

  constructor(points: readonly Point[] = []) {
    this.points = points.map((point) => ({ ...point }));
    this.#stepsPerPoint = points[0]?.count ?? 1;
  }

  add(step: number, loss: number): void {
    if (!Number.isFinite(loss)) return;
    const { points } = this;
    // A run that goes back to a checkpoint takes the later steps again.
    while (points.length > 0 && points[points.length - 1].step >= step) points.pop();
    if (points.length === 0) this.#stepsPerPoint = 1;

    const point = { step, count: 1, loss };
    const last = points.length - 1;
    if (last >= 0 && points[last].count < this.#stepsPerPoint) points[last] = merge(points[last], point);
    else points.push(point);

    if (points.length > MOST_POINTS) {
      this.points = points.flatMap((each, index) => (index % 2 === 0 ? merge(each, points[index + 1]) : []));
      this.#stepsPerPoint *= 2;
    }
  }

  /** Draws the steps that it has not seen from the means of their epochs, which it takes to be equally long. */
  fillIn({ steps, history }: FitResult): void {
    const first = this.points[0];
    const unseen = first ? first.step - first.count : steps;
    const stride = Math.ceil(history.length / MOST_POINTS);
    const epochs = history.map(({ loss, valLoss }, index) => {
      return { step: Math.round(((index + 1) * steps) / history.length), count: 1, loss, validation: valLoss };
    });
    this.points.unshift(...epochs.filter(({ step }, index) => step <= unseen && index % stride === 0));
  }

  /** Belongs to the latest step. */
  addValidation(loss: number): void {
    if (this.points.length > 0 && Number.isFinite(loss)) this.points[this.points.length - 1].validation = loss;
  }
}
