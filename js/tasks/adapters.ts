// A task's LoRA adapter: adding, exporting, swapping and merging it.

import { describe, invalid } from '../base/errors.js';
import { readOptions, signal, type Options } from '../base/options.js';
import type { AdaptableFamily } from '../families/family.js';
import type { Files } from '../formats/model-file.js';
import { encodeJson, encodePeftConfig, PEFT_CONFIG, PEFT_PREFIX, PEFT_WEIGHTS } from '../formats/peft.js';
import type { Graph } from '../graph/graph.js';
import { adapterOf, adapterWeights, chooseModules, mergesOf, modulesOf, withAdapter } from '../graph/lora.js';
import { withoutAdapter, type Adapter, type LORA_RULES, type Merge } from '../graph/lora.js';
import { writeWeights } from '../model/files/write-weights.js';
import type { Session } from '../model/session.js';
import { ADAPTER_LOAD_RULES, LABELS_KEY, readAdapter } from './adapter-reader.js';
import type { Base } from './base.js';
import type { Head } from './head.js';
import type { Undo } from './tuning.js';

/** The files of a folder, by name. */
export type ExportedFiles = Record<string, Uint8Array<ArrayBuffer>>;

/** What differs from task to task. @internal */
export interface AdapterTraits {
  base?: Base;
  familyOf(config: Record<string, unknown>, source: string): AdaptableFamily;
  /** It is trained whole, and travels with the adapter. */
  head?: Head;
  /** True if the head reads other features than Transformers' would, so that one which was trained there is of no use. */
  hasOwnFeatures?: boolean;
  /** PEFT's name for the task. */
  taskType?: string;
  /** What belongs in the model's folder besides its configs and weights. */
  files?: Files;
}

const DEFAULT_RANK = 8;
const CONFIG = 'config.json';

/** @internal */
export class Adapters {
  readonly #session: Session;
  readonly #traits: AdapterTraits;

  constructor(session: Session, traits: AdapterTraits) {
    this.#session = session;
    this.#traits = traits;
  }

  /** The names of the adapter's own weights. */
  get weights(): string[] {
    return this.#adapter?.modules.flatMap(adapterWeights) ?? [];
  }

  /** Adds an adapter, unless the model has one to train on. The caller has the turn. */
  async attach(options: Options<typeof LORA_RULES> = {}, undos: Undo[]): Promise<void> {
    const { loraTargets } = this.#familyFor('tune: "lora"');
    const [present, { graph, info }] = [this.#adapter, this.#session];
    const { rank = present?.rank ?? DEFAULT_RANK, alpha = present?.alpha ?? 2 * rank } = options;
    const { dropout = present?.dropout ?? 0, targetModules } = options;
    const modules =
      present && !targetModules ? present.modules : chooseModules(this.#adaptable, targetModules ?? loraTargets);
    if (present) refuseChange(present, { rank, alpha, dropout, modules });
    if (present?.dropout === dropout) return;

    await this.#define(withAdapter(graph, info.weightShapes, { rank, alpha, dropout, modules }), !present);
    undos.push(() => this.#define(graph, false));
  }

  export(options: unknown): Promise<ExportedFiles> {
    const session = this.#session;
    return this.#read(options, 'exportAdapter', async (jobSignal) => {
      const adapter = this.#adapterFor('exportAdapter');
      const base = this.#baseFor('exportAdapter');
      await this.#warnIfMoved(base, jobSignal);
      const { head, taskType } = this.#traits;
      const own = head?.settings.isOwn ? head : undefined;
      const { moduleName = (name) => name } = this.#familyFor('exportAdapter');
      const keys = new Map(
        [...this.weights, ...(own ? this.#headWeights : [])].map((name) => [name, PEFT_PREFIX + moduleName(name)]),
      );
      const metadata = own && { [LABELS_KEY]: JSON.stringify(own.settings.labels) };
      return {
        [PEFT_CONFIG]: encodePeftConfig({
          ...adapter,
          modules: adapter.modules.map(moduleName),
          wholeModules: own ? [own.settings.name] : [],
          isTransposed: this.#merges.some(({ isTransposed }) => isTransposed),
          taskType,
          base: base.source,
          revision: base.revision,
        }),
        [PEFT_WEIGHTS]: await session.engine.call('exportWeights', [keys, { ...metadata }, []], { signal: jobSignal }),
      };
    });
  }

  /** A source that is refused leaves the model as it was. `null` removes the adapter. */
  async load(source: unknown, given: unknown): Promise<void> {
    const session = this.#session;
    const options = readOptions(given, ADAPTER_LOAD_RULES, 'loadAdapter');
    return session.change('loadAdapter', options.signal, async (job) => {
      if (source === null) return this.#define(withoutAdapter(session.graph), false);
      const { head, hasOwnFeatures } = this.#traits;
      const { moduleName } = this.#familyFor('loadAdapter');
      const model = { graph: session.graph.spec, shapes: session.info.weightShapes, head, hasOwnFeatures, moduleName };
      const { adapter, weights, labels } = await readAdapter(source, { ...options, signal: job.signal }, model);
      await this.#define(withAdapter(session.graph, session.info.weightShapes, adapter), true);
      if (labels) await head?.replace(labels);
      await writeWeights(session.engine, weights);
    });
  }

  /** A signal is heeded only until the merge begins, since half a merge is of no use. */
  async merge(options: unknown): Promise<void> {
    const session = this.#session;
    return session.change('mergeAdapter', readOptions(options, { signal }, 'mergeAdapter').signal, async () => {
      this.#adapterFor('mergeAdapter');
      await session.engine.call('mergeWeights', [this.#merges]);
      await this.#define(withoutAdapter(session.graph), false);
    });
  }

  /** `revise` gives what has changed in config.json. */
  exportPretrained(
    options: unknown,
    revise?: (config: Record<string, unknown>) => Record<string, unknown>,
  ): Promise<ExportedFiles> {
    return this.#read(options, 'exportPretrained', async (jobSignal) => {
      const { configs } = this.#baseFor('exportPretrained');
      // Transformers would otherwise round the tuned weights to the type of the pretrained ones.
      const types = ['dtype', 'torch_dtype'].filter((key) => key in configs[CONFIG]).map((key) => [key, 'float32']);
      const config = { ...configs[CONFIG], ...revise?.(configs[CONFIG]), ...(Object.fromEntries(types) as object) };
      const files: ExportedFiles = {};
      for (const [name, content] of Object.entries({ ...configs, [CONFIG]: config })) files[name] = encodeJson(content);
      for (const [name, bytes] of this.#traits.files ?? []) files[name] = bytes.slice();
      const keys = new Map(this.#baseWeights.map((name) => [name, name]));
      const { engine } = this.#session;
      files['model.safetensors'] = await engine.call('exportWeights', [keys, {}, this.#merges], { signal: jobSignal });
      return files;
    });
  }

  get #adapter(): Adapter | undefined {
    return adapterOf(this.#session.graph.spec, this.#session.info.weightShapes);
  }

  get #adaptable(): string[] {
    return [...modulesOf(this.#session.graph.spec).keys()].filter(
      (name) => !this.#headWeights.includes(`${name}.weight`),
    );
  }

  get #headWeights(): string[] {
    const { head } = this.#traits;
    return head ? [...head.weights, ...head.companions] : [];
  }

  get #baseWeights(): string[] {
    const own = new Set(this.weights);
    return [...this.#session.info.weightShapes.keys()].filter((name) => !own.has(name));
  }

  get #merges(): Merge[] {
    return mergesOf(this.#session.graph.spec, this.#session.info.weightShapes);
  }

  #adapterFor(caller: string): Adapter {
    const adapter = this.#adapter;
    if (!adapter)
      throw invalid(`The model has no adapter. Call fit with tune: "lora", or loadAdapter, before ${caller}.`);
    return adapter;
  }

  #baseFor(caller: string): Base {
    const { base } = this.#traits;
    if (!base?.configs[CONFIG]) throw invalid(`${caller} needs a model that came from fromPretrained.`);
    return base;
  }

  #familyFor(caller: string): AdaptableFamily {
    const { configs, source } = this.#baseFor(caller);
    return this.#traits.familyOf(configs[CONFIG], source);
  }

  async #read<T>(options: unknown, caller: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#session.read(readOptions(options, { signal }, caller).signal, (job) => work(job.signal));
  }

  async #warnIfMoved({ source, hashes }: Base, jobSignal: AbortSignal): Promise<void> {
    const names = this.#baseWeights.filter((name) => !this.#headWeights.includes(name));
    const now = await this.#session.engine.call('hashWeights', [names], { signal: jobSignal });
    const moved = names.find((name) => now.get(name) !== hashes[name]);
    if (moved === undefined) return;
    const message = `"${moved}" is no longer that of "${source}", so the adapter will not give the same results there. Use exportPretrained or save.`;
    this.#session.warn(invalid(message));
  }

  /** Every weight keeps its value, but for those of an adapter that `isNew`. */
  #define(graph: Graph, isNew: boolean): Promise<void> {
    const fresh = new Set(isNew ? adapterOf(graph.spec, new Map())?.modules.flatMap(adapterWeights) : []);
    return this.#session.define(graph, undefined, (weight) =>
      fresh.has(weight.name) ? weight : { ...weight, initializer: undefined },
    );
  }
}

function refuseChange(present: Adapter, wanted: Adapter): void {
  const changed = (['rank', 'alpha', 'modules'] as const).find((key) => String(present[key]) !== String(wanted[key]));
  if (!changed) return;
  const fault = changed === 'modules' ? 'other targetModules' : `${changed} ${describe(present[changed])}`;
  throw invalid(
    `The model already has an adapter with ${fault}. Leave out "lora" to train it on, or first call mergeAdapter() or loadAdapter(null).`,
  );
}
