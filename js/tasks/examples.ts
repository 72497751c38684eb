// The labelled examples that classifiers learn from.

import { describe, invalid, quoteAll } from '../base/errors.js';
import { isRecord, nonNegative, record, rule } from '../base/options.js';
import { WEIGHT_COLUMN } from '../model/data/dataset.js';
import type { ColumnSource } from '../model/data/sample-set.js';

/** `features` come from `embed`. `weight` is a factor on the example's loss. */
export type Example<Input> = ({ input: Input } | { features: Float32Array | readonly number[] }) & {
  label: string;
  weight?: number;
};

export interface Prediction {
  label: string;
  score: number;
}

/** An input, and what errors call it. */
export interface Titled {
  input: unknown;
  title: string;
}

export interface ReadExample extends Titled {
  features?: Float32Array;
  label: string;
  weight?: number;
}

export const LABEL_COLUMN = '@label';

/** A number is kept as it is, and comes back as it went in. */
export const label = rule<string>('a string', (value) => typeof value === 'string' || Number.isFinite(value));

function readFeatures(value: unknown, title: string, width: number): Float32Array {
  if (!(Array.isArray(value) || ArrayBuffer.isView(value)) || (value as number[]).length !== width) {
    throw invalid(`${title}.features must be the ${width} numbers that embed gives.`);
  }
  return new Float32Array(value as number[]);
}

export function readExample(example: unknown, title: string, featureWidth: number): ReadExample {
  const { input, features, label: given, weight } = record(example, `${title}, as { input, label },`);
  if (input === undefined && features === undefined) throw invalid(`${title} needs an "input".`);
  return {
    input,
    title: `${title}.input`,
    features: input === undefined ? readFeatures(features, title, featureWidth) : undefined,
    label: label(given, `${title}.label`),
    weight: weight === undefined ? undefined : nonNegative(weight, `${title}.weight`),
  };
}

export function readExamples(given: unknown, name: string, featureWidth: number): ReadExample[] {
  if (!Array.isArray(given) || given.length === 0) {
    throw invalid(`${name} must be an array of { input, label } that is not empty, but it is ${describe(given)}.`);
  }
  return Array.from(given, (each, index) => readExample(each, `${name}[${index}]`, featureWidth));
}

/** The columns of labels and, if any example has one, of weights. */
export function labelColumns(examples: ReadExample[], labels: readonly string[]): ColumnSource[] {
  const places = new Map(labels.map((each, place) => [each, place]));
  const values = Int32Array.from(examples, ({ label, title }) => {
    const place = places.get(label);
    if (place !== undefined) return place;
    const owner = title.replace(/\.input$/, '');
    throw invalid(`${owner} has the label ${describe(label)}, which is not one of those learned: ${quoteAll(labels)}.`);
  });
  const { length: count } = examples;
  const columns: ColumnSource[] = [
    { spec: { name: LABEL_COLUMN, label: 'labels', dtype: 'int32' }, count, batches: [{ values, sizes: 1 }] },
  ];
  if (examples.some(({ weight }) => weight !== undefined)) {
    const weights = Float32Array.from(examples, ({ weight = 1 }) => weight);
    columns.push({
      spec: { name: WEIGHT_COLUMN, label: 'weights', dtype: 'float32' },
      count,
      batches: [{ values: weights, sizes: 1 }],
    });
  }
  return columns;
}

/** A factor for each label. `'balanced'` makes every label count alike, however many examples it has. */
export function classWeights(given: unknown, examples: { label: string }[], labels: readonly string[]): number[] {
  if (given === 'balanced') {
    if (examples.length === 0) throw invalid('A stream cannot be balanced beforehand. Give classWeight by label.');
    const counts = new Map<string, number>();
    for (const { label } of examples) counts.set(label, (counts.get(label) ?? 0) + 1);
    return labels.map((each) => examples.length / counts.size / (counts.get(each) ?? examples.length));
  }
  if (!isRecord(given))
    throw invalid(`classWeight must be "balanced" or factors by label, but it is ${describe(given)}.`);
  const factors = new Map(Object.entries(given));
  const names = labels.map(String);
  const unknown = [...factors.keys()].find((key) => !names.includes(key));
  if (unknown !== undefined) throw invalid(`classWeight has "${unknown}", but the labels are ${quoteAll(labels)}.`);
  return names.map((name) => nonNegative(factors.get(name) ?? 1, `classWeight for "${name}"`));
}

/** The best `most` of the labels, by default all, with their scores. */
export function rank(labels: readonly string[], scores: Float32Array, most?: number): Prediction[] {
  const predictions = labels.map((each, place) => ({ label: each, score: scores[place] }));
  return predictions.sort((a, b) => b.score - a.score).slice(0, most);
}

/** Serves a method that takes one input or an array of them, and answers in kind. */
export async function forEach<T>(
  given: unknown,
  title: string,
  work: (inputs: Titled[]) => Promise<T[]>,
): Promise<T | T[]> {
  if (!Array.isArray(given)) return (await work([{ input: given, title }]))[0];
  return work(Array.from(given as unknown[], (input, index) => ({ input, title: `${title} at index ${index}` })));
}

/** The names that a hub model's config gives its classes, or else their numbers. */
export function pretrainedLabels(config: Record<string, unknown>, units: number): string[] {
  const names = Object(config.label_names ?? config.id2label) as Record<number, unknown>;
  return Array.from({ length: units }, (_, index) => (typeof names[index] === 'string' ? names[index] : String(index)));
}

/** The other way: what a config of timm's, or else of Transformers', says for `labels`. */
export function labelSettings(config: Record<string, unknown>, labels: readonly string[]): Record<string, unknown> {
  const names = labels.map(String);
  if (isRecord(config.pretrained_cfg)) {
    const classes = { num_classes: names.length, label_names: names, label_descriptions: undefined };
    return { ...classes, pretrained_cfg: { ...config.pretrained_cfg, ...classes } };
  }
  const label2id = Object.fromEntries(names.map((name, index) => [name, index]));
  return { id2label: Object.fromEntries(names.entries()), label2id, num_labels: undefined, _num_labels: undefined };
}
