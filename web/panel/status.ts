import type { Progress } from '../../js/base/progress.js';
import type { EpochReport, FitResult, StepReport } from '../../js/protocol/reports.js';
import { LossCurve, type Point } from './loss-curve.js';

/** In `'paused'`, which follows Cancel and `offerResume`, the panel offers Resume. */
export type TrainingPanelState = 'idle' | 'running' | 'cancelling' | 'paused' | 'finished' | 'failed';

type LastStep = Pick<StepReport, 'step' | 'totalSteps'> & Partial<StepReport>;

/** What a panel shows of a run, as plain data that can be stored. */
export interface TrainingSnapshot {
  curve: Point[];
  lastStep?: LastStep;
  lastEpoch?: EpochReport;
}

const MOST_WARNINGS = 5;

function messageOf(thrown: unknown): string {
  return (thrown as Error | undefined)?.message || String(thrown);
}

function isFitResult(value: unknown): value is FitResult {
  const { steps, history } = Object(value) as Partial<FitResult>;
  return typeof steps === 'number' && Array.isArray(history);
}

/** All that is known of a run. Reports only change this, which is cheap, and the page catches up later. */
export class Status {
  state: TrainingPanelState = 'idle';
  /** What the run is doing now, if that is not taking steps. */
  progress?: Progress;
  /** Whether this attempt has taken a step. */
  hasStepped = false;
  lastStep?: LastStep;
  lastEpoch?: EpochReport;
  warnings: string[] = [];
  error = '';
  readonly curve: LossCurve;

  constructor({ curve, lastStep, lastEpoch }: Partial<TrainingSnapshot> = {}) {
    this.curve = new LossCurve(curve);
    this.lastStep = lastStep;
    this.lastEpoch = lastEpoch;
  }

  snapshot(): TrainingSnapshot {
    return structuredClone({ curve: this.curve.points, lastStep: this.lastStep, lastEpoch: this.lastEpoch });
  }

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

  /** A run that had finished before reports no step, but its result tells how it went. */
  noteResult(result: unknown): void {
    if (!isFitResult(result)) return;
    this.curve.fillIn(result);
    this.lastEpoch ??= result.history[result.history.length - 1];
    this.lastStep ??= { step: result.steps, totalSteps: result.steps, loss: this.lastEpoch?.loss };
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
