// A pretrained text encoder, up to the features of a whole text.

import { invalid } from '../../base/errors.js';
import { boolean, count, record, text } from '../../base/options.js';
import { ModelConfig } from '../../families/config.js';
import { encoderOf } from '../../families/encoders/index.js';
import { pretrainedLabels } from '../../families/labels.js';
import { Graph } from '../../graph/graph.js';
import { input } from '../../graph/tensor.js';
import type { Backbone, Pretrained } from '../open.js';
import { pool, readPooling } from './pooling.js';
import { readFeeding, type Feeding } from './sentence-model.js';
import { IDS_INPUT, MASK_INPUT, type TextSettings } from './text-reader.js';
import { readTokenizerFiles, tokenizerConfig, tokenizerSettings } from './tokenizer.js';

export const HEAD = 'classifier';
/** Marks an exported config.json whose head reads pooled features, for which Transformers has no class. */
export const POOLED_HEAD = 'wasmtrain_pooled_head';

/** Whether the model has a head that chooses one of several labels for a text. Any other head is left out. */
export function isClassifier({ architectures, id2label, problem_type: problem }: Record<string, unknown>): boolean {
  return (
    String(architectures).endsWith('ForSequenceClassification') &&
    Object.keys(Object(id2label) as object).length !== 1 &&
    (problem ?? 'single_label_classification') === 'single_label_classification'
  );
}

export function readTextSettings(given: unknown): TextSettings {
  const { maxLength, isNormalized, readsAll, lowercase, prompt } = record(given, 'text');
  return {
    maxLength: count(maxLength, 'maxLength'),
    isNormalized: boolean(isNormalized, 'isNormalized'),
    readsAll: readsAll === undefined ? undefined : boolean(readsAll, 'readsAll'),
    lowercase: lowercase === undefined ? undefined : boolean(lowercase, 'lowercase'),
    prompt: prompt === undefined ? undefined : text(prompt, 'prompt'),
  };
}

export function positionsOf(config: Record<string, unknown>): number {
  return new ModelConfig(config).size('max_position_embeddings', 512);
}

export async function encoderBackbone(model: Pretrained, options: { maxLength?: number }): Promise<Backbone> {
  const { repository, config: fields, blaming } = model;
  const config = new ModelConfig(fields);
  const family = encoderOf(fields, repository.source);
  const positions = await blaming(() => positionsOf(fields));
  const { maxLength } = options;
  if (maxLength !== undefined && maxLength > positions) {
    throw invalid(
      `maxLength is ${maxLength}, but "${repository.source}" reads ${positions} tokens at most at once. Leave it out to read the whole text.`,
    );
  }

  const files = await readTokenizerFiles(repository);
  const pooling = isClassifier(fields) ? undefined : await blaming(() => readPooling(repository, files));
  const tokenizer = await blaming(() => tokenizerSettings(files, fields));
  const isSentenceModel = pooling && files.has('modules.json');
  const feeding: Feeding = isSentenceModel ? await blaming(() => readFeeding(repository, files, pooling)) : {};
  const { windowLength = Number(tokenizerConfig(files)?.model_max_length) || positions, ...wording } = feeding;
  const reading: TextSettings = {
    maxLength: maxLength ?? Math.min(windowLength, positions),
    isNormalized: !!pooling?.normalize,
    readsAll: maxLength === undefined || undefined,
    ...wording,
  };

  const weights = await model.weights();
  const units = pooling && !fields[POOLED_HEAD] ? 0 : weights.find(`${HEAD}.weight`).shape[0];
  const graph = await blaming(() => {
    const ids = input({ name: IDS_INPUT, shape: [null], dtype: 'int32' });
    const mask = input({ name: MASK_INPUT, shape: [null] });
    const rows = family.encode(ids, mask, config);
    return new Graph([ids, mask], [{ tensor: pooling ? pool(rows, mask, pooling) : family.summarize(rows, config) }]);
  });
  const head = { name: HEAD, labels: pretrainedLabels(fields, units), isOwn: false };
  return { graph, head, settings: { text: reading, tokenizer }, files };
}
