// A model's side of `fitStream`. The graph of its loss depends on the form of the targets, such as labels or
// distributions, so the run is built from the first sample, or from what its checkpoint says of that form.

import { abortable, Latch } from '../../base/async.js';
import { arrayOf, integer } from '../../base/options.js';
import { withLength } from '../../base/shape.js';
import type { LossGraph, Term } from '../../graph/losses.js';
import { inputsOf } from '../../graph/spec.js';
import type { FitResult } from '../../protocol/reports.js';
import { loadRuns } from '../checkpoints/checkpoints.js';
import { readSample } from '../data/sample.js';
import { columnsFor, lossFor, weighClasses } from '../data/targets.js';
import { runFit } from '../fit.js';
import type { Job } from '../job.js';
import { prepareLoss } from '../prepared.js';
import type { Session } from '../session.js';
import type { Feed, Stage } from './feed.js';
import type { Streaming } from './options.js';
import type { StreamSource } from './stream-trainer.js';

interface Settings extends Streaming {
  classWeight?: Map<number, number>;
}

interface Hooks {
  /** The run has the model. */
  onStart(): void;
  encode: StreamSource['encode'];
}

export class ModelStream implements StreamSource {
  readonly #first = new Latch<LossGraph>();
  #loss?: LossGraph;

  constructor(
    readonly session: Session,
    readonly terms: Term[],
    readonly settings: Settings,
    readonly hooks: Hooks,
  ) {}

  fit(feed: Feed): Promise<FitResult> {
    const { session, settings } = this;
    return runFit(session, settings, async (job, stopped) => {
      const stored = await abortable(this.#storedLoss(), job.signal);
      const loss = (this.#loss = stored ?? (await this.#awaitFirst(feed, job, stopped)));
      const weighing = settings.classWeight && weighClasses(loss, settings.classWeight);
      const targets = this.#describe(loss.targets.map(({ shape }) => shape));
      this.hooks.onStart();
      return {
        ...prepareLoss(session.network, loss),
        samples: job.newSamples(),
        stream: feed.connect(job, { ...settings, targets }),
        ...weighing,
      };
    });
  }

  copy(sample: unknown): Stage {
    const { graph } = this.session.network;
    const outputs = this.terms.map(({ output }) => output);
    const examples = readSample(sample, inputsOf(graph.spec), outputs);
    return () => {
      const loss = this.#loss ?? lossFor(graph, this.terms, examples);
      const columns = columnsFor(loss, examples);
      this.#first.open(loss);
      return { columns };
    };
  }

  encode(): Promise<Uint8Array<ArrayBuffer>> {
    return this.hooks.encode();
  }

  #awaitFirst(feed: Feed, job: Job, stopped: Promise<void>): Promise<LossGraph> {
    feed.admit(job);
    // A run that ends without a sample can have targets of any form.
    const shapes = this.terms.map(({ outputShape }) => outputShape);
    const ending = Promise.race([stopped, feed.closed]).then(() => this.#loss ?? this.#lossOfShapes(shapes));
    return abortable(Promise.race([this.#first.opened, ending]), job.signal);
  }

  /** Whatever is wrong with the checkpoint is left for the engine to report. */
  async #storedLoss(): Promise<LossGraph | undefined> {
    const { checkpoint } = this.settings;
    if (!checkpoint || checkpoint.resume === false) return undefined;
    const { newestManifest } = await loadRuns();
    try {
      const targets = (await newestManifest(checkpoint.name, checkpoint.store))?.fingerprint.targets;
      const shapes = (JSON.parse(targets ?? '[]') as unknown[][]).map(([, shape]) => arrayOf(integer)(shape, 'shape'));
      // A run with another loss says nothing of this one's targets.
      return targets === this.#describe(shapes) ? this.#lossOfShapes(shapes) : undefined;
    } catch {
      return undefined;
    }
  }

  #describe(shapes: number[][]): string {
    return JSON.stringify(
      this.terms.map(({ loss }, index) => [typeof loss === 'string' ? loss : 'custom', shapes[index]]),
    );
  }

  #lossOfShapes(shapes: number[][]): LossGraph {
    const forms = this.terms.map(
      ({ output }, index) => [output, { label: 'y', shape: withLength(shapes[index], 1), hasShape: true }] as const,
    );
    return lossFor(this.session.network.graph, this.terms, { targets: new Map(forms) });
  }
}
