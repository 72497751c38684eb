import type { Start } from '../../checkpoint/resume.js';
import type { Network } from './network.js';
import type { Core } from '../wasm/core.js';
import { checksum } from '../wasm/scope.js';
import { AT_ONCE, type Pace } from '../work.js';

/** A manifest lists the fits before its own, so after this many a model counts from the start again. */
const MOST_FITS = 1000;

/** How a model came by its weights, which decides the stored runs that it may carry on. docs/formats.md describes it. */
export class Lineage {
  /** Of the latest call of `fit`, if anything needs it. */
  start?: Start;

  readonly #core: Core;
  readonly #network: Network;
  /** By checkpoint name. */
  readonly #fits = new Map<string, string[]>();
  #last?: { weights: string; own: Start['own'] };

  constructor(core: Core, network: Network) {
    this.#core = core;
    this.#network = network;
  }

  /** Looks at the model as the caller of `fit` has it, before a task gives it a new head or an adapter. */
  async noteStart(pace: Pace, name: string | undefined, isSeeded: boolean): Promise<void> {
    this.start = undefined;
    // Without a seed, a later fit's checkpoint can know the model only by the fits that it has been through.
    if (name === undefined && isSeeded) return;
    const { parameters, updates } = this.#network;
    const weights = name === undefined ? undefined : await this.hashWeights(pace);
    this.start = {
      weights,
      recipe: await this.#hashAll(pace, true),
      isTrained: updates > 0,
      isBlank: !isSeeded && updates === 0 && parameters.every(({ recipe }) => recipe),
      own: this.#last?.weights === weights ? this.#last?.own : undefined,
      fits: this.#fits.get(name ?? '') ?? [],
    };
  }

  hashWeights(pace = AT_ONCE): Promise<string> {
    return this.#hashAll(pace, false);
  }

  /** `cause` stands for all that the trained weights now follow from. Without it, only their values tell them apart. */
  noteTraining(cause?: unknown): void {
    const recipe = cause === undefined ? undefined : checksum(this.#core, JSON.stringify(cause));
    for (const parameter of this.#network.trained) parameter.recipe = recipe;
  }

  async noteRun(name: string, own: NonNullable<Start['own']>, fits: string[] | undefined): Promise<void> {
    this.#last = { weights: await this.hashWeights(), own };
    if (fits) this.#fits.set(name, fits.length < MOST_FITS ? fits : []);
  }

  async #hashAll(pace: Pace, byRecipe: boolean): Promise<string> {
    const entries: string[][] = [];
    for (const parameter of this.#network.parametersByName) {
      entries.push([parameter.name, (byRecipe && parameter.recipe) || (await parameter.hash(pace))]);
    }
    return checksum(this.#core, JSON.stringify(entries));
  }
}
