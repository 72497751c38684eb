// Answers a server's messages until its run is over.

import { abortable, ignore, sleep } from '../base/async.js';
import { describe, hasCode, WasmTrainError } from '../base/errors.js';
import { MissedRound, type FleetNode } from './fleet-node.js';
import type { Learner, Scores } from './learner.js';
import { backOff } from './link.js';
import { makeContent, type RoundConfig } from './records.js';
import type { Metadata } from './schemas.js';

export interface RoundReport extends Scores {
  /** The server's count, from 1. */
  round: number;
  /** After `'train'` the model has its own new weights, and after `'evaluate'` the federation's. */
  phase: 'train' | 'evaluate';
  /** How much this device counts in the mean. */
  examples: number;
  config: RoundConfig;
}

export interface RoundHooks {
  signal: AbortSignal;
  onRound?: (report: RoundReport) => unknown;
  warn(warning: WasmTrainError): void;
}

const LONGEST_POLL_SECONDS = 3;
/** The SuperLink logs each question about a run, so it is asked only after this many polls for nothing. */
const POLLS_PER_RUN_CHECK = 5;

export class Rounds {
  readonly #learner: Learner;
  readonly #hooks: RoundHooks;
  readonly #runs = new Set<Metadata['runId']>();
  /** How many rounds this device has trained in. */
  trained = 0;

  constructor(learner: Learner, hooks: RoundHooks) {
    this.#learner = learner;
    this.#hooks = hooks;
  }

  /** Waits for a run, and gives true when every run that has sent a message is over, or false if `node` must leave. */
  async serve(node: FleetNode): Promise<boolean> {
    const runs = this.#runs;
    for (let emptyPolls = 0; ;) {
      const message = await node.poll();
      if (message === 'lost') return false;
      if (message) {
        runs.add(message.runId);
        await this.#answer(node, message).catch((error: unknown) => this.#carryOnAfter(error));
        emptyPolls = 0;
        continue;
      }
      if (++emptyPolls % POLLS_PER_RUN_CHECK === 0 && runs.size > 0) {
        for (const run of runs) if (!(await node.isRunning(run))) runs.delete(run);
        if (runs.size === 0) return true;
      }
      await sleep(backOff(emptyPolls, LONGEST_POLL_SECONDS), this.#hooks.signal);
    }
  }

  #carryOnAfter(error: unknown): void {
    if (!(error instanceof MissedRound)) throw error;
    this.#hooks.warn(error);
  }

  async #answer(node: FleetNode, message: Metadata): Promise<void> {
    const learner = this.#learner;
    const { signal, onRound } = this.#hooks;
    const instruction = await node.receive(message);
    const phase = message.messageType?.replace(/\.default$/, '');
    if (phase !== 'train' && phase !== 'evaluate') {
      const reason = `This node takes "train" and "evaluate" messages, and not ${describe(phase)}.`;
      this.#hooks.warn(new WasmTrainError('UNSUPPORTED', reason));
      return node.replyWithError(message, reason);
    }

    const round = await learner.accept(instruction).catch((error: unknown) => this.#fail(node, message, error, true));
    const working = phase === 'train' ? learner.train(instruction, round) : learner.evaluate();
    const result = await working.catch((error: unknown) => this.#fail(node, message, error, false));
    await node.reply(message, await makeContent(result, instruction.arraysKey));
    if (phase === 'train') this.trained++;

    const { config } = instruction;
    const number = typeof config['server-round'] === 'number' ? config['server-round'] : this.trained;
    await abortable(
      Promise.resolve(onRound?.({ round: number, phase, examples: result.examples, ...result.scores, config })),
      signal,
    );
  }

  /** Tells the server, and throws. An error that is not about the server's message may quote local data, so its text stays here. */
  async #fail(node: FleetNode, message: Metadata, error: unknown, isAboutMessage: boolean): Promise<never> {
    const code = error instanceof WasmTrainError ? error.code : 'an error of its own';
    const reason =
      isAboutMessage && hasCode(error, 'INVALID_ARGUMENT') ? error.message : `The node failed with ${code}.`;
    if (!this.#hooks.signal.aborted) await node.replyWithError(message, reason).catch(ignore);
    throw error;
  }
}
