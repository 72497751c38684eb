// A model's side of `fitStream`. The graph of its loss depends on the form of the targets, such as labels or
// distributions, so the run is built from the first sample, or from what its checkpoint says of that form.

import { abortable, Latch } from '../../base/async.js';
import { arrayOf, integer } from '../../base/options.js';
import { withLength } from '../../base/shape.js';
import { inputsOf } from '../../graph/spec.js';
import type { FitResult } from '../../protocol/reports.js';
import { loadRuns } from '../checkpoints/checkpoints.js';
import { readSample } from '../data/sample.js';
import type { Job } from '../job.js';
import { Objective, type Term } from '../losses.js';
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
  readonly #first = new Latch<Objective>();
  #objective?: Objective;

  constructor(
    readonly session: Session,
    readonly terms: Term[],
    readonly settings: Settings,
    readonly hooks: Hooks,
  ) {}

  fit(feed: Feed): Promise<FitResult> {
    const { session, settings } = this;
    return session.fit(settings, async (job, stopped) => {
      const stored = await abortable(this.#storedObjective(), job.signal);
      const objective = (this.#objective = stored ?? (await this.#awaitFirst(feed, job, stopped)));
      const weighing = settings.classWeight && objective.weighClasses(settings.classWeight);
      const targets = this.#describe(objective.targets.map(({ shape }) => shape));
      this.hooks.onStart();
      return {
        ...objective.forRun(session),
        samples: job.newSamples(),
        stream: feed.connect(job, { ...settings, targets }),
        ...weighing,
      };
    });
  }

  copy(sample: unknown): Stage {
    const { graph } = this.session;
    const outputs = this.terms.map(({ output }) => output);
    const examples = readSample(sample, inputsOf(graph.spec), outputs);
    return () => {
      const objective = this.#objective ?? new Objective(graph, this.terms, examples);
      const columns = objective.columns(examples);
      this.#first.open(objective);
      return { columns };
    };
  }

  encode(): Promise<Uint8Array<ArrayBuffer>> {
    return this.hooks.encode();
  }

  #awaitFirst(feed: Feed, job: Job, stopped: Promise<void>): Promise<Objective> {
    feed.admit(job);
    // A run that ends without a sample can have targets of any form.
    const shapes = this.terms.map(({ outputShape }) => outputShape);
    const ending = Promise.race([stopped, feed.closed]).then(() => this.#objective ?? this.#objectiveFor(shapes));
    return abortable(Promise.race([this.#first.opened, ending]), job.signal);
  }

  /** Whatever is wrong with the checkpoint is left for the engine to report. */
  async #storedObjective(): Promise<Objective | undefined> {
    const { checkpoint } = this.settings;
    if (!checkpoint || checkpoint.resume === false) return undefined;
    const { newestManifest } = await loadRuns();
    try {
      const targets = (await newestManifest(checkpoint.name, checkpoint.store))?.fingerprint.targets;
      const shapes = (JSON.parse(targets ?? '[]') as unknown[][]).map(([, shape]) => arrayOf(integer)(shape, 'shape'));
      // A run with another loss says nothing of this one's targets.
      return targets === this.#describe(shapes) ? this.#objectiveFor(shapes) : undefined;
    } catch {
      return undefined;
    }
  }

  #describe(shapes: number[][]): string {
    return JSON.stringify(
      this.terms.map(({ loss }, index) => [typeof loss === 'string' ? loss : 'custom', shapes[index]]),
    );
  }

  #objectiveFor(shapes: number[][]): Objective {
    const forms = this.terms.map(
      ({ output }, index) => [output, { label: 'y', shape: withLength(shapes[index], 1), hasShape: true }] as const,
    );
    return new Objective(this.session.graph, this.terms, { targets: new Map(forms) });
  }
}
