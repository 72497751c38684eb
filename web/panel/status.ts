import type { Progress } from '../../js/base/progress.js';
import type { EpochReport, StepReport } from '../../js/protocol/reports.js';
import { LossCurve } from './loss-curve.js';

/** In `'paused'`, which follows Cancel and `offerResume`, the panel offers Resume. */
export type TrainingPanelState = 'idle' | 'running' | 'cancelling' | 'paused' | 'finished' | 'failed';

const MOST_WARNINGS = 5;

function messageOf(thrown: unknown): string {
  return (thrown as Error | undefined)?.message || String(thrown);
}

/** All that is known of a run. Reports only change this, which is cheap, and the page catches up later. */
export class Status {
  state: TrainingPanelState = 'idle';
  /** What the run is doing now, if that is not taking steps. */
  progress?: Progress;
  /** Whether this attempt has taken a step. */
  hasStepped = false;
  lastEpoch?: EpochReport;
  warnings: string[] = [];
  error = '';
  readonly curve = new LossCurve();

  constructor(public lastStep?: Pick<StepReport, 'step' | 'totalSteps'> & Partial<StepReport>) {}

  beginAttempt(): void {
    this.progress = undefined;
    this.hasStepped = false;
  }

  noteStep(report: StepReport): void {
    this.lastStep = report;
    this.progress = undefined;
    this.hasStepped = true;
    this.curve.add(report.step, report.loss);
  }

  noteEpoch(report: EpochReport): void {
    this.lastEpoch = report;
    if (report.valLoss !== undefined) this.curve.addValidation(report.valLoss);
  }

  noteProgress(progress: Progress): void {
    this.progress = progress;
  }

  noteWarning(warning: unknown): void {
    const message = messageOf(warning);
    if (!this.warnings.includes(message)) this.warnings = [...this.warnings, message].slice(-MOST_WARNINGS);
  }

  fail(error: unknown): void {
    this.error = messageOf(error);
  }
}
