// How sentence-transformers feeds a model, by the two configs at the top of its folder.

import { describe, WasmTrainError } from '../../base/errors.js';
import { orderedJson } from '../../base/json.js';
import { boolean, count, record, text } from '../../base/options.js';
import type { Files } from '../../formats/model-file.js';
import { readJson, type Repository } from '../../hub/repository.js';
import { isSet } from './conversation.js';
import type { Pooling } from './pooling.js';

export interface Feeding {
  /** The most tokens that the model was made for. */
  windowLength?: number;
  lowercase?: boolean;
  /** What goes before every text. */
  prompt?: string;
}

/** The only supported value of each setting that is not read. One that is not listed must be empty. */
const PLAIN_MODULE: Record<string, unknown> = {
  transformer_task: 'feature-extraction',
  module_output_name: 'token_embeddings',
  modality_config: { text: { method: 'forward', method_output_name: 'last_hidden_state' } },
};

/** It adds the files to `files`. */
export async function readFeeding(repository: Repository, files: Files, pooling: Pooling): Promise<Feeding> {
  const read = (name: string) =>
    repository.optional(name, async () => {
      const file = await repository.file(name, readJson);
      files.set(name, await file.read(0, file.size));
      return readJson(file);
    });
  const refuse = (key: string, value: unknown, file: string): never => {
    const message = `"${repository.source}" sets ${key} to ${describe(value)} in ${file}, which is not supported. Choose another model.`;
    throw new WasmTrainError('UNSUPPORTED', message);
  };

  const module = (await read('sentence_bert_config.json')) ?? (await read('sentence_distilbert_config.json')) ?? {};
  // Padding or not changes no result.
  const { max_seq_length: length, do_lower_case: lowercase, unpad_inputs, ...others } = module;
  for (const [key, value] of Object.entries(others)) {
    const isPlain = !isSet(value) || orderedJson(value) === orderedJson(PLAIN_MODULE[key] ?? null);
    if (!isPlain) refuse(key, value, 'sentence_bert_config.json');
  }

  const model = (await read('config_sentence_transformers.json')) ?? {};
  const { prompts, default_prompt_name: promptName, truncate_dim: width } = model;
  if (isSet(width)) refuse('truncate_dim', width, 'config_sentence_transformers.json');
  const prompt = isSet(promptName)
    ? text(record(prompts, 'prompts')[text(promptName, 'default_prompt_name')], 'The default prompt')
    : '';
  if (prompt && pooling.skipsPrompt) refuse('include_prompt', false, "its pooling's config.json");
  return {
    windowLength: isSet(length) ? count(length, 'max_seq_length') : undefined,
    lowercase: boolean(lowercase ?? false, 'do_lower_case') || undefined,
    prompt: prompt || undefined,
  };
}
