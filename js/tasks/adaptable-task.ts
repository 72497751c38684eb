import { invalid } from '../base/errors.js';
import { readOptions, signal } from '../base/options.js';
import { encodeJson, encodePeftConfig, PEFT_CONFIG, PEFT_PREFIX, PEFT_WEIGHTS } from '../formats/peft.js';
import { adapterOf, adapterWeights, mergesOf, type Adapter, type Merge } from '../graph/lora.js';
import { writeWeights } from '../model/files/write-weights.js';
import type { CallOptions } from '../model/model.js';
import { ADAPTER_LOAD_RULES, LABELS_KEY, readAdapter } from './adapter-reader.js';
import type { AdapterLoadOptions, AdapterSource } from './adapter-reader.js';
import { baseFor, CONFIG, defineAdapter, familyFor, headWeightsOf } from './adapters.js';
import { labelsOf, type Base } from './state.js';
import { Task, type TaskTypes } from './task.js';

/** The files of a folder, by name. */
export type ExportedFiles = Record<string, Uint8Array<ArrayBuffer>>;

/** A task on a pretrained model, whose LoRA adapter can be exported, swapped and merged. */
export abstract class AdaptableTask<Types extends TaskTypes> extends Task<Types> {
  /** The adapter and any head, as the two files that PEFT loads. */
  exportAdapter(options?: CallOptions): Promise<ExportedFiles> {
    const { state } = this;
    return this.#read(options, 'exportAdapter', async (signal) => {
      const adapter = this.#adapterFor('exportAdapter');
      const base = baseFor(state, 'exportAdapter');
      await this.#warnIfMoved(base, signal);
      const head = state.head?.settings.isOwn ? state.head.settings : undefined;
      const { moduleName = (name) => name } = familyFor(state, 'exportAdapter');
      const names = [...adapter.modules.flatMap(adapterWeights), ...(head ? headWeightsOf(state) : [])];
      const keys = new Map(names.map((name) => [name, PEFT_PREFIX + moduleName(name)]));
      const metadata = head && { [LABELS_KEY]: JSON.stringify(head.labels) };
      return {
        [PEFT_CONFIG]: encodePeftConfig({
          ...adapter,
          modules: adapter.modules.map(moduleName),
          wholeModules: head ? [head.name] : [],
          isTransposed: this.#merges.some(({ isTransposed }) => isTransposed),
          taskType: state.description.adapters?.taskType,
          base: base.source,
          revision: base.commit ?? base.revision,
        }),
        [PEFT_WEIGHTS]: await state.session.engine.call('exportWeights', [keys, { ...metadata }, []], { signal }),
      };
    });
  }

  /** Swaps in an adapter, with its head and labels if it has them. `null` removes the adapter. */
  async loadAdapter(source: AdapterSource | null, options?: AdapterLoadOptions): Promise<void> {
    const { engine, network, calls } = this.state.session;
    const settings = readOptions(options, ADAPTER_LOAD_RULES, 'loadAdapter');
    return calls.change('loadAdapter', settings.signal, async ({ signal }) => {
      if (source === null) return defineAdapter(network, undefined);
      const { adapter, weights, labels } = await readAdapter(source, { ...settings, signal }, this.state);
      await defineAdapter(network, adapter, true);
      if (labels) {
        await this.state.head?.replace(labels);
        this.state.memory.forget();
      }
      await writeWeights(engine, weights);
    });
  }

  /** Folds the adapter into the weights under it, for good. A signal is heeded only until that begins. */
  async mergeAdapter(options?: CallOptions): Promise<void> {
    const { engine, network, calls } = this.state.session;
    return calls.change('mergeAdapter', readOptions(options, { signal }, 'mergeAdapter').signal, async () => {
      this.#adapterFor('mergeAdapter');
      await engine.call('mergeWeights', [this.#merges]);
      await defineAdapter(network, undefined);
    });
  }

  /** The files of a model folder, with any adapter merged, for Transformers, timm or `fromPretrained`. */
  exportPretrained(options?: CallOptions): Promise<ExportedFiles> {
    const { state } = this;
    return this.#read(options, 'exportPretrained', async (signal) => {
      const { configs } = baseFor(state, 'exportPretrained');
      const config = {
        ...configs[CONFIG],
        ...state.description.adapters?.reviseConfig?.(configs[CONFIG], labelsOf(state)),
      };
      // Transformers would otherwise round the tuned weights to the type of the pretrained ones.
      for (const key of ['dtype', 'torch_dtype']) if (key in config) config[key] = 'float32';
      const files: ExportedFiles = {};
      for (const [name, content] of Object.entries({ ...configs, [CONFIG]: config })) files[name] = encodeJson(content);
      for (const [name, bytes] of state.files) files[name] = bytes.slice();
      const keys = new Map(this.#baseWeights.map((name) => [name, name]));
      files['model.safetensors'] = await state.session.engine.call('exportWeights', [keys, {}, this.#merges], {
        signal,
      });
      return files;
    });
  }

  get #baseWeights(): string[] {
    const own = new Set(this.#merges.flatMap(({ a, b }) => [a, b]));
    return this.state.session.network.weights.filter((name) => !own.has(name));
  }

  get #merges(): Merge[] {
    const { graph, weightShapes } = this.state.session.network;
    return mergesOf(graph.spec, weightShapes);
  }

  #adapterFor(caller: string): Adapter {
    const { graph, weightShapes } = this.state.session.network;
    const adapter = adapterOf(graph.spec, weightShapes);
    if (adapter) return adapter;
    throw invalid(`The model has no adapter. Call fit with tune: "lora", or loadAdapter, before ${caller}.`);
  }

  async #read<T>(options: unknown, caller: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.state.session.calls.read(readOptions(options, { signal }, caller).signal, (job) => work(job.signal));
  }

  async #warnIfMoved({ source, hashes }: Base, signal: AbortSignal): Promise<void> {
    const { engine, warnings } = this.state.session;
    const headWeights = headWeightsOf(this.state);
    const names = this.#baseWeights.filter((name) => !headWeights.includes(name));
    const now = await engine.call('hashWeights', [names], { signal });
    const moved = names.find((name) => now.get(name) !== hashes[name]);
    if (moved === undefined) return;
    const message = `"${moved}" is no longer that of "${source}", so the adapter will not give the same results there. Use exportPretrained or save.`;
    warnings.warn(invalid(message));
  }
}
