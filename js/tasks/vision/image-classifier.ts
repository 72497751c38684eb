import { classOf } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import { boolean, integerFrom, isRecord, readOptions, type Options } from '../../base/options.js';
import { familyOf } from '../../families/vision/index.js';
import { readPreprocessing, type Preprocessing } from '../../families/vision/preprocessing.js';
import { smallNetwork } from '../../families/vision/small-network.js';
import { Graph } from '../../graph/graph.js';
import { dense } from '../../graph/layers/weighted.js';
import { input } from '../../graph/tensor.js';
import { Repository } from '../../hub/repository.js';
import type { FileSource } from '../../hub/sources.js';
import { openWeights } from '../../hub/weights.js';
import type { ModelOptions } from '../../model/create.js';
import type { EstimateOptions } from '../../model/fit-types.js';
import type { CallOptions } from '../../model/model.js';
import { MODEL_RULES, Session } from '../../model/session.js';
import type { StreamTrainer } from '../../model/streams/stream-trainer.js';
import type { FitResult, MemoryInfo } from '../../protocol/reports.js';
import type { Photo } from '../../protocol/samples.js';
import type { ExportedFiles } from '../adapters.js';
import { blamingFile, loadBase, loadTask, PRETRAINED_RULES, saveTask } from '../base.js';
import type { Base, PretrainedOptions, TaskLoadOptions, TaskSaveOptions } from '../base.js';
import { ClassifierTask } from '../classifier-task.js';
import { Classifier, CLASSIFIER_ESTIMATE_RULES, CLASSIFIER_FIT_RULES, CLASSIFIER_STREAM_RULES } from '../classifier.js';
import { readHeadSettings, type ClassifierFitOptions, type ClassifierStreamOptions } from '../classifier.js';
import type { Recipe } from '../classifier.js';
import { describeTask } from '../deployment.js';
import { labelSettings, pretrainedLabels, type Example } from '../examples.js';
import type { HeadSettings } from '../head.js';
import { chooseTune, epochsFor } from '../tuning.js';
import { IMAGE_INPUT, PhotoReader } from './photo-reader.js';

/** The only form in Node is `{ data, width, height, channels }`: bytes, row after row, with 1 to 4 channels. */
export type ImageInput =
  | Blob
  | string
  | URL
  | ImageBitmapSource
  | { data: Uint8Array | Uint8ClampedArray; width: number; height: number; channels?: number };

interface FramingOptions {
  /** Fits the whole photo into the model's square and pads it, instead of cropping its centre. */
  keepEdges?: boolean;
}

export interface ImageFitOptions extends ClassifierFitOptions<ImageInput> {
  /** Whether to flip and crop photos at random when more than the head is tuned. True by default. */
  augment?: boolean;
}

const TYPE = 'ImageClassifier';
const BATCH_SIZE = 16;
const FIT_RULES = { ...CLASSIFIER_FIT_RULES, augment: boolean };

/** Patches of many colours. */
const PROBE = {
  data: Uint8Array.from({ length: 16 * 16 * 3 }, (_, at) => at * at * 37 + at * 11),
  width: 16,
  height: 16,
};

/** Sorts photos into labels. */
export class ImageClassifier extends ClassifierTask<ImageInput> {
  readonly #session: Session;
  readonly #classifier: Classifier<Photo>;
  readonly #preprocessing: Preprocessing;
  readonly #base?: Base;

  private constructor(session: Session, head: HeadSettings, preprocessing: Preprocessing, base?: Base) {
    const classifier = new Classifier(session, head, new PhotoReader(session.engine, preprocessing), {
      base,
      familyOf,
    });
    super(session, classifier, 'The photo');
    this.#session = session;
    this.#classifier = classifier;
    this.#preprocessing = preprocessing;
    this.#base = base;
  }

  /** Loads a model by its hub id, the URL of its folder, or in Node a path. */
  static async fromPretrained(
    source: string | URL,
    options?: PretrainedOptions & FramingOptions,
  ): Promise<ImageClassifier> {
    const settings = readOptions(options, { ...PRETRAINED_RULES, keepEdges: boolean }, 'fromPretrained');
    const repository = await Repository.open(source, settings);
    const config = await repository.json('config.json');
    const family = familyOf(config, repository.source);
    const title = `"${repository.source}"`;
    const preprocessing = await blamingFile(title, async () =>
      readPreprocessing({
        ...(await family.preprocessing(config, (name) => repository.json(name))),
        keepEdges: settings.keepEdges ?? false,
      }),
    );
    const weights = await openWeights(repository, settings.onProgress);

    const { head: name } = family;
    const units = weights.has(`${name}.weight`) ? weights.find(`${name}.weight`).shape[0] : 0;
    const graph = await blamingFile(title, () => {
      const image = input({ name: IMAGE_INPUT, shape: [preprocessing.size, preprocessing.size, 3] });
      const features = family.features(image, config, weights);
      return new Graph([image], [{ tensor: units > 0 ? dense({ name, units })(features) : features }]);
    });
    return Session.open(settings, async (session) => {
      const base = await loadBase(session, graph, repository, weights, settings.signal);
      return new ImageClassifier(
        session,
        { name, labels: pretrainedLabels(config, units), isOwn: false },
        preprocessing,
        base,
      );
    });
  }

  /** A small network to train from nothing, with no download. It sees photos at `size` pixels a side, 32 by default. */
  static async create(options?: ModelOptions & FramingOptions & { size?: number }): Promise<ImageClassifier> {
    const rules = { ...MODEL_RULES, keepEdges: boolean, size: integerFrom(4, 1024) };
    const { size = 32, keepEdges = false, ...settings } = readOptions(options, rules, 'ImageClassifier.create');
    const preprocessing = {
      size,
      resizeTo: size,
      keepEdges,
      bicubic: false,
      mean: [0.5, 0.5, 0.5],
      std: [0.25, 0.25, 0.25],
    };
    const image = input({ name: IMAGE_INPUT, shape: [size, size, 3] });
    return Session.open(settings, async (session) => {
      await session.define(new Graph([image], [{ tensor: smallNetwork(image, size) }]), settings.signal);
      return new ImageClassifier(session, { name: 'head', labels: [], isOwn: false }, preprocessing);
    });
  }

  /** Opens what `save` gave. */
  static load(source: FileSource, options?: TaskLoadOptions): Promise<ImageClassifier> {
    return loadTask(TYPE, source, options, (session, { head, preprocessing }, base) => {
      return new ImageClassifier(session, readHeadSettings(head), readPreprocessing(preprocessing), base);
    });
  }

  /** `tune` is `'head'` by default, or `'all'` for a network from `create`. */
  async fit(examples: readonly Example<ImageInput>[], options?: ImageFitOptions): Promise<FitResult> {
    const settings = readOptions(options, FIT_RULES, 'fit');
    refuseVideos(examples, 'examples');
    refuseVideos(settings.validation, 'validation');
    return this.#classifier.fit(examples, settings, this.#recipe(settings));
  }

  /** Like `fit`, for examples that are still to come. */
  fitStream(options?: ClassifierStreamOptions<ImageFitOptions>): StreamTrainer<Example<ImageInput>> {
    const settings = readOptions(options, { ...CLASSIFIER_STREAM_RULES, augment: boolean }, 'fitStream');
    return this.#classifier.fitStream(settings, this.#recipe(settings), () => this.save());
  }

  /** What `model.memory()` would give after `fit` with these options. */
  async estimateMemory(options?: EstimateOptions<ImageFitOptions>): Promise<MemoryInfo> {
    const settings = readOptions(options, { ...CLASSIFIER_ESTIMATE_RULES, augment: boolean }, 'estimateMemory');
    return this.#classifier.estimateMemory(settings, this.#recipe(settings));
  }

  /** The files of a model folder, with any adapter merged, for timm, Transformers or `fromPretrained`. */
  exportPretrained(options?: CallOptions): Promise<ExportedFiles> {
    return this.#classifier.adapters.exportPretrained(options, (config) => labelSettings(config, this.labels));
  }

  /** One file with the weights, labels and preprocessing. */
  save(options?: TaskSaveOptions): Promise<Uint8Array<ArrayBuffer>> {
    const settings = () => ({ type: TYPE, head: this.#classifier.head.settings, preprocessing: this.#preprocessing });
    return saveTask(this.#session, this.#base, settings, options);
  }

  /** @internal */
  describeForExport(): Record<string, string> {
    return describeTask(TYPE, this.labels, { stretch: false, ...this.#preprocessing });
  }

  #recipe({ augment = true, ...settings }: Options<typeof FIT_RULES>): Recipe {
    const isPretrained = this.#base !== undefined;
    const tune = chooseTune(settings, isPretrained ? 'head' : 'all');
    const isGentle = isPretrained && tune !== 'lora';
    return {
      tune,
      augment,
      phase: 'decode',
      defaults: (count) => ({
        batchSize: BATCH_SIZE,
        epochs: isPretrained ? epochsFor(count, BATCH_SIZE, 4, 30) : epochsFor(count, BATCH_SIZE, 10, 300),
        optimizer: { learningRate: isGentle ? 2e-4 : 2e-3 },
      }),
      headRate: isGentle ? 10 : 1,
      context: this.#preprocessing,
      probe: PROBE,
      // Three bytes for each pixel of a photo of 4:3.
      size: { sampleBytes: 4 * this.#preprocessing.resizeTo ** 2 },
    };
  }
}

function refuseVideos(examples: unknown, name: string): void {
  const isVideo = (example: unknown): boolean => isRecord(example) && classOf(example.input) === 'HTMLVideoElement';
  const index = Array.isArray(examples) ? examples.findIndex(isVideo) : -1;
  if (index >= 0)
    throw invalid(`${name}[${index}].input is a video, whose frame would change. Take a still with capture(video).`);
}
