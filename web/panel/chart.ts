import uPlot from 'uplot';
import type { LossCurve } from './loss-curve.js';

const GRID = { stroke: 'rgb(128 128 128 / 0.18)', width: 1 };
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();

function tickText(value: number): string {
  const size = Math.abs(value);
  return size >= 1e5 || (size > 0 && size < 1e-3) ? value.toExponential(1) : String(value);
}

/** More dots than this run together, and hide the line. */
const MOST_DOTS = 30;

function hasFew({ data }: uPlot, series: number): boolean {
  return Array.from(data[series]).filter((value) => value != null).length <= MOST_DOTS;
}

/** Draws a loss curve. A canvas knows no CSS, so panel.css gives it colours through properties of `box`. */
export class Chart {
  readonly #plot: uPlot;
  #lastStep = 1;

  constructor(box: HTMLElement) {
    const style = getComputedStyle(box);
    const first = () => style.borderTopColor;
    const second = () => style.borderBottomColor;
    const axis: uPlot.Axis = {
      stroke: () => style.color,
      font: `11px ${style.fontFamily || 'sans-serif'}`,
      ticks: { show: false },
      values: (_, ticks) => ticks.map(tickText),
    };
    const size = () => ({ width: box.clientWidth, height: box.clientHeight });
    const options: uPlot.Options = {
      ...size(),
      padding: [8, 16, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: () => [0, this.#lastStep] },
        y: { range: (_, least, most) => uPlot.rangeNum(Math.min(0, least ?? 0), most ?? 1, 0.05, true) },
      },
      axes: [
        { ...axis, size: 24, space: 64, incrs: WHOLE_STEPS, grid: { show: false } },
        { ...axis, size: 48, grid: GRID },
      ],
      series: [
        {},
        { stroke: first, width: 1.75, points: { show: ({ data }) => data[0].length === 1, size: 4, fill: first } },
        { stroke: second, width: 1.75, dash: [5, 4], spanGaps: true, points: { show: hasFew, size: 4, fill: second } },
      ],
    };
    this.#plot = new uPlot(options, [[], [], []], box);
    new ResizeObserver(() => this.#plot.setSize(size())).observe(box);
    // The colours have a transition, which tells of any change of theme.
    box.addEventListener('transitionend', () => this.#plot.redraw());
  }

  draw({ points }: LossCurve, totalSteps = 1): void {
    const steps = points.map((point) => point.step);
    this.#lastStep = Math.max(1, Number.isFinite(totalSteps) ? totalSteps : 1, ...steps);
    this.#plot.setData([steps, points.map((point) => point.loss), points.map((point) => point.validation)]);
  }
}
