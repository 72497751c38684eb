// A hub model's labels, as its config.json has them.

import { isRecord } from '../base/options.js';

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
