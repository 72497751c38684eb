import { describe, invalid, quoteAll } from '../../base/errors.js';
import { orderedJson } from '../../base/json.js';
import { anything, count, oneOf, readOptions, record, required, signal, type Options } from '../../base/options.js';
import { Slices } from '../../formats/csv/slices.js';
import { node } from '../../graph/tensor.js';
import type { FileSource } from '../../hub/sources.js';
import type { ModelOptions } from '../../model/create.js';
import type { ColumnSource, SampleSet } from '../../model/data/sample-set.js';
import { ESTIMATE_RULES } from '../../model/estimate.js';
import type { LoadOptions } from '../../model/files/load.js';
import { DEFAULT_BATCH_SIZE, TRAINING_RULES, type Training } from '../../model/fit-options.js';
import type { EstimateOptions, StreamOptions, TrainingOptions } from '../../model/fit-types.js';
import type { Job } from '../../model/job.js';
import { Model, type CallOptions } from '../../model/model.js';
import { MODEL_RULES, Session } from '../../model/session.js';
import { streamRules } from '../../model/streams/options.js';
import type { StreamTrainer } from '../../model/streams/stream-trainer.js';
import type { FitResult, MemoryInfo } from '../../protocol/reports.js';
import { loadTask, saveTask, type TaskSaveOptions } from '../base.js';
import { validation, type ClassifierPredictOptions } from '../classifier.js';
import { describeTask } from '../deployment.js';
import { classWeights, LABEL_COLUMN, rank, type Prediction } from '../examples.js';
import { streamTask } from '../streaming.js';
import { epochsFor, estimateAndUndo, fitOrUndo, type Undo } from '../tuning.js';
import { encodeFeatures, encodeTargets, FARTHEST, featureWidth } from './encode.js';
import {
  checkNetwork,
  FEATURES_INPUT,
  LOSSES,
  lossGraph,
  networkFor,
  reshapeNetwork,
  type TableLoss,
} from './network.js';
import { CHOICE_RULES, extendSchema, learnSchema, readSchema } from './schema.js';
import type { Choices, ColumnType, Schema, TableColumn, TableTask } from './schema.js';
import { Table, type TableRow } from './table.js';

export interface TableOptions<Task extends TableTask = TableTask> extends ModelOptions {
  /** The column to predict. */
  target: string;
  /** By default it is guessed from the target's values. */
  task?: Task;
  /** Types for some columns, in place of the guesses. */
  columns?: Record<string, ColumnType>;
}

export interface TableFitOptions extends TrainingOptions {
  /** A share of the rows to hold out, or rows of its own. */
  validation?: number | readonly TableRow[];
  classWeight?: 'balanced' | Record<string, number>;
  loss?: 'crossEntropy' | 'mse' | 'mae' | 'huber';
}

export type TableStreamOptions = StreamOptions<TableFitOptions> & {
  /** Rows that show the columns' scales, categories and labels. They are not trained on. A trained model needs none. */
  exampleRows?: readonly TableRow[];
};

type Answer<Task> = Task extends 'regression' ? number : Prediction[];
type TableMetrics<Task> = Task extends 'regression'
  ? { loss: number; rmse: number; accuracy?: undefined }
  : { loss: number; accuracy: number; rmse?: undefined };

const TYPE = 'TableModel';
const FIT_RULES = { ...TRAINING_RULES, validation, classWeight: anything, loss: anything };

/** How many features are encoded and sent at a time, and how many rows run at a time outside training. */
const CHUNK_VALUES = 1 << 18;
const INFERENCE_BATCH_SIZE = 256;

/** A copy, since the rows are read later. */
function rowsOf(given: unknown, name: string): unknown[] {
  if (Array.isArray(given) && given.length > 0) return (given as unknown[]).slice();
  throw invalid(`${name} must be an array of objects that is not empty, but it is ${describe(given)}.`);
}

/** Small tables get more passes, and large ones fewer. */
function defaultsFor(rows: number, { maxSteps }: Training): Training {
  if (maxSteps !== undefined) return {};
  const epochs = Math.min(epochsFor(rows, DEFAULT_BATCH_SIZE, 30, 500), epochsFor(rows, DEFAULT_BATCH_SIZE, 3, 20_000));
  return { epochs };
}

/** Predicts one column of a table from the others. */
export class TableModel<Task extends TableTask = TableTask> {
  /** Takes the features that `columns` describes, and gives a logit for each label or the scaled target. */
  readonly model: Model;
  readonly #session: Session;
  readonly #choices: Choices;
  #schema?: Schema;

  private constructor(session: Session, choices: Choices, schema?: Schema) {
    this.model = new Model(session);
    this.#session = session;
    this.#choices = choices;
    this.#schema = schema;
  }

  static async create<Task extends TableTask = TableTask>(options: TableOptions<Task>): Promise<TableModel<Task>> {
    const owner = `${TYPE}.create`;
    const { target, task, columns, ...settings } = readOptions(options, { ...CHOICE_RULES, ...MODEL_RULES }, owner);
    const choices = { target: required(target, 'target', owner), task, columns };
    return Session.open(settings, async (session) => {
      await session.define(networkFor(undefined), settings.signal);
      return new TableModel<Task>(session, choices);
    });
  }

  /** Opens what `save` gave. */
  static load<Task extends TableTask = TableTask>(
    source: FileSource,
    options?: LoadOptions,
  ): Promise<TableModel<Task>> {
    return loadTask(TYPE, source, options, (session, saved) => {
      const { target, ...choices } = readOptions(saved.choices, CHOICE_RULES, 'choices');
      const schema = saved.schema === undefined ? undefined : readSchema(saved.schema);
      if (schema) checkNetwork(session, schema);
      return new TableModel<Task>(session, { target: required(target, 'target', 'choices'), ...choices }, schema);
    });
  }

  /** Undefined until the first `fit`, unless it was chosen. */
  get task(): Task | undefined {
    return (this.#schema?.target.task ?? this.#choices.task) as Task | undefined;
  }

  /** In the order of the model's logits. */
  get labels(): string[] {
    const target = this.#schema?.target;
    return target?.task === 'classification' ? [...target.labels] : [];
  }

  /** What `fit` made of each column, in the order of the model's features. */
  get columns(): TableColumn[] {
    return JSON.parse(JSON.stringify(this.#schema?.columns ?? [])) as TableColumn[];
  }

  /** The first call settles the columns' types and scaling. Later ones may add labels and categories. */
  async fit(rows: readonly TableRow[], options?: TableFitOptions): Promise<FitResult> {
    const session = this.#session;
    const settings = readOptions(options, FIT_RULES, 'fit');
    const training = rowsOf(rows, 'rows');
    const checks = Array.isArray(settings.validation) ? rowsOf(settings.validation, 'validation') : settings.validation;

    return fitOrUndo(session, settings, async (job, undos) => {
      const slices = new Slices(job.signal);
      const table = await Table.from(training, 'rows', slices);
      const known = await this.#settledSchema();
      const schema = await this.#schemaWith(known, table, slices);
      const loss = chooseLoss(settings.loss, schema);

      const { samples, values } = await this.#uploadExamples(table, schema, job, settings.onProgress);
      const held = Array.isArray(checks)
        ? (await this.#uploadExamples(await Table.from(checks, 'validation', slices), schema, job)).samples
        : checks;
      const weighing = weigh(settings, schema, values);
      await session.inTurn(job, () => this.#adopt(known, schema, undos));
      return {
        graph: session.program(lossGraph(session.graph, loss)),
        hasAccuracy: loss === 'crossEntropy',
        samples,
        validation: held,
        defaults: defaultsFor(samples.count, settings),
        ...weighing,
      };
    });
  }

  /** Like `fit`, for rows that are still to come. */
  fitStream(options?: TableStreamOptions): StreamTrainer<TableRow> {
    const session = this.#session;
    const settings = readOptions(options, { ...streamRules(FIT_RULES), exampleRows: rowsOf }, 'fitStream');
    const read = (rows: unknown[], title: string, job: Job) => Table.from(rows, title, new Slices(job.signal));
    return streamTask(session, settings, {
      encode: () => this.save(),
      prepare: async (job, undos, count) => {
        const known = await this.#settledSchema();
        const schema = await this.#schemaFrom(known, settings.exampleRows, job, 'fitStream');
        const [loss, weighing] = [chooseLoss(settings.loss, schema), weigh(settings, schema, [])];
        await session.inTurn(job, () => this.#adopt(known, schema, undos));
        return {
          graph: session.program(lossGraph(session.graph, loss)),
          hasAccuracy: loss === 'crossEntropy',
          samples: job.newSamples(),
          dataId: orderedJson(schema),
          defaults: defaultsFor(count, settings),
          ...weighing,
        };
      },
      copy: (given) => {
        const row = { ...record(given, 'A row') };
        return async (job) => this.#uploadExamples(await read([row], 'row', job), this.#schema as Schema, job);
      },
    });
  }

  /** What `model.memory()` would give after `fit` with these options. */
  async estimateMemory(
    options?: EstimateOptions<TableFitOptions> & Pick<TableStreamOptions, 'exampleRows'>,
  ): Promise<MemoryInfo> {
    const session = this.#session;
    const settings = readOptions(options, { ...FIT_RULES, ...ESTIMATE_RULES, exampleRows: rowsOf }, 'estimateMemory');
    return estimateAndUndo(session, settings, async (undos, job) => {
      const known = await this.#settledSchema();
      const schema = await this.#schemaFrom(known, settings.exampleRows, job, 'estimateMemory');
      const loss = chooseLoss(settings.loss, schema);
      await this.#adopt(known, schema, undos);
      return { graph: session.program(lossGraph(session.graph, loss)), hasAccuracy: loss === 'crossEntropy' };
    });
  }

  /** For each row, the labels with their probabilities, best first, or a number. */
  predict(rows: readonly TableRow[], options?: ClassifierPredictOptions): Promise<Answer<Task>[]>;
  predict(row: TableRow, options?: ClassifierPredictOptions): Promise<Answer<Task>>;
  async predict(given: unknown, options?: unknown): Promise<unknown> {
    const session = this.#session;
    const settings = readOptions(options, { topK: count, signal }, 'predict');
    const rows = [given].flat();
    const answers = await session.read(settings.signal, async (job) => {
      const { columns, target } = this.#schemaOrThrow('predict');
      if (rows.length === 0) return [];
      const slices = new Slices(job.signal);
      const table = await Table.from(rows, 'rows', slices);
      const { id: samples } = await this.#uploadFeatures(table, [...rows.keys()], columns, job);

      const { inputs, outputs } = session.graph;
      const tensor = target.task === 'regression' ? outputs[0].tensor : node('softmax', [outputs[0].tensor]);
      const graph = session.program(session.graph.derive(inputs, [{ tensor }]));
      const request = { graph, samples, batchSize: INFERENCE_BATCH_SIZE };
      const [{ data }] = await session.engine.call('predict', [request], { signal: job.signal });

      const width = data.length / rows.length;
      const results: unknown[] = [];
      await slices.each(rows, width, (_, row) => {
        if (target.task === 'regression') results.push(data[row] * target.deviation + target.mean);
        else results.push(rank(target.labels, data.subarray(row * width), settings.topK));
      });
      return results;
    });
    return Array.isArray(given) ? answers : answers[0];
  }

  /** `rmse` is in the target's own units, and `loss` in those of training. */
  async evaluate(rows: readonly TableRow[], options?: CallOptions): Promise<TableMetrics<Task>> {
    const session = this.#session;
    const settings = readOptions(options, { signal }, 'evaluate');
    const copy = rowsOf(rows, 'rows');
    return session.read(settings.signal, async (job) => {
      const schema = this.#schemaOrThrow('evaluate');
      const { target } = schema;
      const { samples } = await this.#uploadExamples(
        await Table.from(copy, 'rows', new Slices(job.signal)),
        schema,
        job,
      );
      const graph = session.program(lossGraph(session.graph, LOSSES[target.task][0]));
      const request = { graph, samples: samples.id, batchSize: INFERENCE_BATCH_SIZE };
      const { loss, accuracy } = await session.engine.call('evaluate', [request], { signal: job.signal });
      const metrics =
        target.task === 'regression' ? { loss, rmse: Math.sqrt(loss) * target.deviation } : { loss, accuracy };
      return metrics as TableMetrics<Task>;
    });
  }

  /** One file with the weights, columns and labels. */
  save(options?: TaskSaveOptions): Promise<Uint8Array<ArrayBuffer>> {
    const settings = () => ({ type: TYPE, choices: this.#choices, schema: this.#schema });
    return saveTask(this.#session, undefined, settings, options);
  }

  /** @internal */
  describeForExport(): Record<string, string> {
    const { columns, target } = this.#schemaOrThrow('exportOnnx');
    const preprocessing = { columns, limit: FARTHEST, target: { name: this.#choices.target, ...target } };
    return describeTask(TYPE, this.labels, preprocessing);
  }

  dispose(): Promise<void> {
    return this.#session.dispose();
  }

  async #schemaFrom(known: Schema | undefined, rows: unknown[] | undefined, job: Job, caller: string): Promise<Schema> {
    const slices = new Slices(job.signal);
    const schema = rows ? await this.#schemaWith(known, await Table.from(rows, 'exampleRows', slices), slices) : known;
    if (!schema) throw invalid(`The model has not seen a table yet, so ${caller} needs the option "exampleRows".`);
    return schema;
  }

  #schemaOrThrow(caller: string): Schema {
    if (!this.#schema) throw invalid(`The model has not seen a table yet. Call fit before ${caller}.`);
    return this.#schema;
  }

  /** A run that ended before its first update has settled nothing. */
  async #settledSchema(): Promise<Schema | undefined> {
    return (await this.#session.engine.call('updates', [])) > 0 ? this.#schema : undefined;
  }

  #schemaWith(known: Schema | undefined, table: Table, slices: Slices): Promise<Schema> {
    return known
      ? extendSchema(known, table, this.#choices, slices)
      : learnSchema(table, this.#choices, slices, (warning) => this.#session.warn(warning));
  }

  async #adopt(known: Schema | undefined, schema: Schema, undos: Undo[]): Promise<void> {
    const before = this.#schema;
    const undoNetwork = await reshapeNetwork(this.#session, known, schema);
    this.#schema = schema;
    undos.push(async () => {
      await undoNetwork();
      this.#schema = before;
    });
  }

  async #uploadFeatures(
    table: Table,
    rows: number[],
    columns: TableColumn[],
    job: Job,
    report?: Training['onProgress'],
  ): Promise<SampleSet> {
    const used = columns.flatMap(({ name, type }) => (type === 'ignore' ? [] : [name]));
    const absent = used.filter((name) => !table.column(name));
    const lack = `The rows have no column ${quoteAll(absent)}`;
    if (absent.length === used.length)
      throw invalid(`${lack}, which the model reads. They have ${quoteAll(table.names)}.`);
    if (absent.length > 0)
      this.#session.warn(invalid(`${lack}, so it counts as missing. Give it as null if that is meant.`));

    const [samples, slices, width] = [job.newSamples(), new Slices(job.signal), featureWidth(columns)];
    const spec = { name: FEATURES_INPUT, label: 'rows', dtype: 'float32' } as const;
    const chunkRows = Math.ceil(CHUNK_VALUES / width);
    for (let first = 0; first < rows.length; first += chunkRows) {
      const values = await encodeFeatures(table, rows.slice(first, first + chunkRows), columns, slices);
      const done = Math.min(first + chunkRows, rows.length);
      await samples.upload([{ spec, count: done, batches: [{ values, sizes: width }] }], job.signal);
      report?.({ phase: 'encode', done, total: rows.length });
    }
    return samples;
  }

  async #uploadExamples(table: Table, { columns, target }: Schema, job: Job, report?: Training['onProgress']) {
    const name = this.#choices.target;
    const { rows, values } = await encodeTargets(table, name, target, new Slices(job.signal));
    if (rows.length < table.count) {
      const leftOut = `${table.count - rows.length} of the ${table.count} rows`;
      this.#session.warn(invalid(`The target ${describe(name)} is missing in ${leftOut}, which are left out.`));
    }
    const samples = await this.#uploadFeatures(table, rows, columns, job, report);
    const isNumber = target.task === 'regression';
    const targets: ColumnSource = {
      spec: { name: LABEL_COLUMN, label: 'targets', dtype: isNumber ? 'float32' : 'int32' },
      count: rows.length,
      batches: [{ values: isNumber ? new Float32Array(values) : new Int32Array(values), sizes: 1 }],
    };
    return { samples: await samples.upload([targets], job.signal), values };
  }
}

function chooseLoss(given: unknown, { target: { task } }: Schema): TableLoss {
  return oneOf(...LOSSES[task])(given ?? LOSSES[task][0], `loss of fit, for ${task},`);
}

function weigh({ classWeight }: Options<typeof FIT_RULES>, { target }: Schema, places: number[]) {
  if (classWeight === undefined) return {};
  if (target.task === 'regression') throw invalid(`classWeight is for labels. Pass task: "classification" to create.`);
  const examples = places.map((place) => ({ label: target.labels[place] }));
  const weights = classWeights(classWeight, examples, target.labels);
  return { classWeight: { column: LABEL_COLUMN, weights }, perWeight: true };
}
