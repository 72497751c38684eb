import type { Outcome } from '#core';
import { abortable } from '../../base/async.js';
import { hasCode, WasmTrainError, type Problem } from '../../base/errors.js';
import { OPEN } from '../../base/shape.js';
import type { RunIdentity, Start } from '../../checkpoint/resume.js';
import { inputsOf, type GraphSpec } from '../../graph/spec.js';
import type { RunResult } from '../../protocol/reports.js';
import type { FitRequest } from '../../protocol/training.js';
import type { Call } from '../call.js';
import { Optimizer } from '../model/optimizer.js';
import type { Program } from '../model/programs.js';
import { Cancelled } from '../work.js';
import { Budget, headroomFor, samplesBytes } from './budget.js';
import { Checkpointer } from './checkpointer.js';
import { Fallback, STEPS_BETWEEN_COPIES } from './fallback.js';
import { hashFit, identify } from './identity.js';
import { Queue } from './queue.js';
import { Replica } from './replica.js';
import { StepReporter } from './step-reporter.js';
import { Trainer } from './trainer.js';

/** One call of `fit`: it answers whatever the core's trainer stops for. */
export class Run {
  /** Only a stream has one. */
  queue?: Queue;
  readonly replica?: Replica;

  readonly #call: Call;
  readonly #request: FitRequest;
  readonly #start?: Start;
  /** Present while saves may be set off. */
  #checkpointer?: Checkpointer;
  #reporter?: StepReporter;
  #isStopping: boolean;

  constructor(call: Call, request: FitRequest) {
    this.#call = call;
    this.#request = request;
    this.#start = call.engine.lineage.start;
    this.#isStopping = request.isStopped;
    this.replica = request.replica && new Replica(call, request.replica);
  }

  stop(): void {
    this.#isStopping = true;
    this.queue?.wake();
  }

  saveNow(): void {
    this.#reporter?.flush();
    this.#checkpointer?.saveInBackground();
  }

  fit(): Promise<RunResult> {
    return this.replica?.takePart(() => this.#fit()) ?? this.#fit();
  }

  async #fit(): Promise<RunResult> {
    const call = this.#call;
    const { core, lineage } = call.engine;
    const { checkpoint, settings } = this.#request;
    const start = this.#start;
    const trainer = await this.#createTrainer();
    const identity = await this.#identify();
    const checkpointer =
      checkpoint && identity && start && new Checkpointer(call, trainer, checkpoint, identity, start);
    let finished = false;
    try {
      const wasFinished = await this.#resume(trainer, checkpointer);
      await this.replica?.complete(() => trainer.catchUp());
      const resumedFrom = trainer.report().step;
      const outcome = await this.#trainAndSave(trainer, wasFinished);
      finished = outcome.finished;
      if (finished) await call.engine.turns.take(() => trainer.restoreBest());
      return { steps: trainer.report().step, resumedFrom, history: trainer.history(), failedSave: outcome.failedSave };
    } finally {
      const { step, pushed } = trainer.report();
      const recipe = checkpointer?.recipe ?? start?.recipe;
      const cause = identity && recipe && !settings.stream ? [recipe, hashFit(core, identity), step] : undefined;
      if (step > 0) lineage.noteTraining(cause);
      if (step + pushed > 0) await checkpointer?.leave(finished);
    }
  }

  async #trainAndSave(trainer: Trainer, wasFinished: boolean): Promise<{ finished: boolean; failedSave?: Problem }> {
    const { network, callbacks, turns, device } = this.#call.engine;
    const { memoryLimit, replica, reportsSteps } = this.#request;
    const reportQueue = () => this.queue?.report(trainer.report());
    const reporter = (this.#reporter = new StepReporter(this.#call, reportsSteps, reportQueue));
    reporter.flush();
    // The other workers of a group end with the run.
    const lasting = replica?.ports && replica.rank > 0 ? [] : network.trained;
    const fallback = new Fallback(lasting);

    let finished = false;
    let failedSave: Problem | undefined;
    try {
      await fallback.begin(this.#call, trainer.report().step, memoryLimit);
      const steps = (): Promise<boolean> => this.#train(trainer, reporter, fallback, wasFinished);
      finished = await (device?.train(this.#call, trainer.pointer, this.#request, steps) ?? steps());
    } catch (error) {
      // After a trap the weights may be half updated, and must not replace a good checkpoint.
      if (!(error instanceof Cancelled || error instanceof WasmTrainError)) this.#checkpointer = undefined;
      if (!hasCode(error, 'NON_FINITE')) throw error;
      const message = await callbacks.storage.take(async () => {
        const advice = `${error.message} ${await turns.take(() => fallback.restore())}`;
        this.#checkpointer?.fail(advice);
        return advice;
      });
      throw new WasmTrainError('NON_FINITE', message);
    } finally {
      this.queue?.end();
      reporter.flush();
      const checkpointer = this.#checkpointer;
      this.#checkpointer = undefined;
      failedSave = await checkpointer?.close(finished || wasFinished);
    }
    return { finished, failedSave };
  }

  async #createTrainer(): Promise<Trainer> {
    const call = this.#call;
    const { core, network, programs } = call.engine;
    const { graph, settings, validation } = this.#request;
    const { stream, replicas = 1 } = settings;
    const batchSize = Math.min(settings.batchSize, stream?.trainSamples || Infinity);
    const compile = (training: boolean, samples: number) => {
      // Replicas share each batch of training, and take turns with those of validation.
      const share = training ? Math.ceil(batchSize / replicas) : batchSize;
      return programs.forWork(call, { graph, training, batchSize: share, samples: call.engine.samples(samples) });
    };

    const optimizer = new Optimizer(core, network, settings.optimizer.type);
    call.scope.defer(() => optimizer.destroy());
    const program = await compile(true, this.#request.samples);
    const validates = validation !== undefined || settings.heldOut > 0 || Boolean(stream?.validSamples);
    const validator = validates ? await compile(false, validation ?? this.#request.samples) : undefined;
    this.queue = stream && new Queue(call, this.#request, stream, program);
    const budget = this.#planMemory(program, validator);
    const parts = { optimizer, program, validator, queue: this.queue?.pointer, group: this.replica?.group };
    const trainer = new Trainer(call, this.#request, parts);
    budget.take(!!stream && inputsOf(JSON.parse(graph) as GraphSpec).some(({ shape }) => shape[0] === OPEN));
    return trainer;
  }

  #planMemory(program: Program, validator: Program | undefined): Budget {
    const { engine } = this.#call;
    const { graph, settings, samples, validation, checkpoint } = this.#request;
    // The engines of other replicas last only as long as the run, and learn of the limit here.
    const limit = (engine.core.limit = this.#request.memoryLimit ?? Infinity);
    const { count } = engine.samples(samples);
    const budget = new Budget(engine.core, {
      limit,
      settings,
      program,
      validator,
      trained: engine.network.trained,
      sampleCount: count,
      validationCount: validation === undefined ? undefined : engine.samples(validation).count,
      hasCheckpoint: checkpoint !== undefined,
      pushed: settings.stream && samplesBytes(engine.core, { graph, count, length: program.length, isPushed: true }),
      headroom: limit < Infinity ? headroomFor(engine, graph, program.length) : 0,
    });
    budget.check(engine);
    engine.reservedBytes = budget.transientBytes;
    const { piece } = budget.fitting;
    if (piece && piece !== settings.piece) {
      const message = `To stay under memoryLimit, batches of ${program.batch} run ${piece} at a time. That changes only rounding.`;
      engine.page.tell('warning', [{ code: 'OUT_OF_MEMORY', message }]);
    }
    return budget;
  }

  /** Gives undefined if nothing needs it. */
  async #identify(): Promise<RunIdentity | undefined> {
    const { checkpoint, replica, settings } = this.#request;
    const hasRemotePeers = replica !== undefined && !replica.ports;
    const needsRecipe = this.#start && !settings.stream;
    if (!checkpoint && !hasRemotePeers && !needsRecipe) return undefined;
    const identity = await identify(this.#call, this.#request);
    if (hasRemotePeers) await this.replica?.compare(identity);
    return identity;
  }

  /** Returns whether the checkpoint is of this very run, already finished. */
  async #resume(trainer: Trainer, checkpointer: Checkpointer | undefined): Promise<boolean> {
    const { totalSteps, settings } = this.#request;
    const restored = await checkpointer?.resume();
    // It would fail in the same way again.
    if (restored?.failure) throw new WasmTrainError('NON_FINITE', restored.failure);
    this.#checkpointer = checkpointer;
    // An endless stream that was closed goes on.
    if (settings.stream?.trainSamples === 0) return restored?.step === totalSteps;
    return restored !== undefined && restored.finished && restored.totalSteps === totalSteps;
  }

  /** Returns whether the run reached its end. */
  async #train(trainer: Trainer, reporter: StepReporter, fallback: Fallback, wasFinished: boolean): Promise<boolean> {
    const call = this.#call;
    const { awaitsEpochs } = this.#request;
    for (let report = trainer.report(); !this.#isStopping || report.step === report.totalSteps;) {
      let outcome = await trainer.pump();
      for (; outcome === 'needsPeer'; outcome = await trainer.pump()) await this.replica?.wait();
      while (outcome === 'writeDue') outcome = await this.#write(trainer);
      if (outcome === 'done') return true;
      if (outcome === 'stopped') break;

      report = trainer.report();
      if (outcome === 'needsSamples') {
        if (this.#isStopping) break;
        await this.#awaitSamples(reporter);
      } else if (outcome === 'step') {
        reporter.add(report);
        if (report.step % STEPS_BETWEEN_COPIES === 0) await call.engine.device?.download();
        fallback.noteStep(report);
        this.queue?.wake();
        if (report.step < report.totalSteps && this.#checkpointer?.isDue(report.step)) this.saveNow();
      } else if (outcome === 'epoch' && awaitsEpochs && !wasFinished) {
        reporter.flush();
        await abortable(call.engine.page.ask('epoch', [trainer.epoch(report.epochsReported)], call.id), call.signal);
      }
    }
    return false;
  }

  #awaitSamples(reporter: StepReporter): Promise<void> {
    reporter.flush();
    const arrival = abortable((this.queue as Queue).changed(), this.#call.signal);
    return this.#checkpointer?.whileIdle(arrival) ?? arrival;
  }

  /** Waits for saves and predictions, which must see the weights of one step. */
  async #write(trainer: Trainer): Promise<Outcome> {
    const { engine, signal } = this.#call;
    const { storage } = engine.callbacks;
    for (;;) {
      if (storage.isBusy) await abortable(storage.drain(), signal);
      if (engine.turns.isBusy) await abortable(engine.turns.drain(), signal);
      if (!storage.isBusy && !engine.turns.isBusy) return trainer.write();
    }
  }
}
