// Reads the sections that say how a model trains.

import type { OptimizerOptions, ScheduleOptions } from '../../base/optimizer-options.js';
import type { ImportedModel } from '../model-format.js';
import type { Section } from './ini.js';
import { amount, choice, connections, count, flag, fraction, keyOf, listOf, positive, whole } from './parsers.js';
import type { Connection } from './parsers.js';

export interface Settings {
  section: Section;
  training: NonNullable<ImportedModel['training']>;
  loss?: 'mse' | 'cross' | 'none';
  savePath?: string;
  inputs?: Connection[];
  labels?: Connection[];
}

interface Rate {
  learningRate: number;
  schedule?: ScheduleOptions;
}

const SET_KEYS = ['type', 'path', 'buffer_size'];
const DATA_KEYS = {
  dataset: ['traindata', 'validdata', 'testdata', 'labeldata', 'buffersize'],
  train_set: SET_KEYS,
  valid_set: SET_KEYS,
  test_set: SET_KEYS,
};
const OLD_OPTIMIZER_KEYS = ['learning_rate', 'decay_rate', 'decay_steps', 'beta1', 'beta2', 'epsilon'];

/** Every other section is a layer. */
export const RESERVED_SECTIONS = ['model', 'optimizer', 'learningratescheduler', ...Object.keys(DATA_KEYS)];

const optimizerType = choice('sgd', 'adam', 'adamw');

function exponential(section: Section): ScheduleOptions {
  const gamma = section.require('decay_rate', positive);
  const stepSize = section.require('decay_steps', count);
  return { type: 'exponential', gamma, stepSize };
}

function falling(section: Section, scheduleOf: (steps: number, finalRatio: number) => ScheduleOptions): Rate {
  const learningRate = section.require('max_learning_rate', positive);
  const lowest = section.require('min_learning_rate', amount);
  if (lowest > learningRate) throw section.error('min_learning_rate is above max_learning_rate', 'min_learning_rate');
  return { learningRate, schedule: scheduleOf(section.require('decay_steps', count), lowest / learningRate) };
}

/** The update at a bound still has the earlier rate. */
function stepped(section: Section): Rate {
  const rates = section.require('learning_rate', listOf(positive));
  const bounds = section.require('iteration', listOf(whole));
  if (rates.length !== bounds.length + 1 || bounds.some((bound, index) => bound <= bounds[index - 1])) {
    throw section.error('iteration must rise, and have one value fewer than learning_rate', 'iteration');
  }
  const points = bounds.flatMap((bound, index): [number, number][] => [
    [bound, rates[index] / rates[0]],
    [bound + 0.5, rates[index + 1] / rates[0]],
  ]);
  return { learningRate: rates[0], schedule: { type: 'piecewise', points } };
}

const SCHEDULERS: Record<string, (section: Section) => Rate> = {
  constant: (section) => ({ learningRate: section.require('learning_rate', amount) }),
  exponential: (section) => ({
    learningRate: section.require('learning_rate', amount),
    schedule: exponential(section),
  }),
  step: stepped,
  cosine: (section) => falling(section, (stepSize, finalRatio) => ({ type: 'cosineRestarts', stepSize, finalRatio })),
  linear: (section) =>
    falling(section, (steps, ratio) => ({
      type: 'piecewise',
      points: [
        [0, 1],
        [steps, ratio],
      ],
    })),
};

function readOptimizer(section: Section, type: 'sgd' | 'adam' | 'adamw'): Rate & OptimizerOptions {
  const learningRate = section.get('learning_rate', amount) ?? (type === 'sgd' ? 1e-4 : 1e-3);
  const decays = section.get('decay_rate', positive) ?? section.get('decay_steps', count);
  const common = { type, learningRate, schedule: decays ? exponential(section) : undefined };
  if (type === 'sgd') return common;
  return {
    ...common,
    beta1: section.get('beta1', fraction),
    beta2: section.get('beta2', fraction),
    epsilon: section.get('epsilon', positive) ?? (type === 'adam' ? 1e-7 : 1e-8),
    epsilonHat: !section.get('torch_ref', flag),
    weightDecay: type === 'adamw' ? (section.get('weight_decay', amount) ?? 0) : 0,
  };
}

/** Old files describe the optimizer in [Model]. */
function findOptimizer(model: Section, own?: Section): Partial<Rate> & OptimizerOptions {
  const oldType = model.get('optimizer', optimizerType);
  model.ignore(...OLD_OPTIMIZER_KEYS);
  if (own && oldType) throw own.error('[Model] names an optimizer too. Keep one of them');
  if (own) return readOptimizer(own, own.get('type', optimizerType) ?? 'adam');
  return oldType ? readOptimizer(model, oldType) : {};
}

export function readSettings(model: Section, sections: Map<string, Section>): Settings {
  model.get('model_tensor_type', choice('fp32-fp32'));
  model.get('tensor_type', choice('fp32'));
  model.get('tensor_format', choice('nchw'));
  model.ignore('type', 'save_best_path', 'continue_train', 'memory_optimization');

  const scheduler = sections.get('learningratescheduler');
  const { schedule, ...optimizer } = {
    ...findOptimizer(model, sections.get('optimizer')),
    ...(scheduler && { schedule: undefined, ...scheduler.require('type', keyOf(SCHEDULERS))(scheduler) }),
  };
  const settings: Settings = {
    section: model,
    training: {
      optimizer,
      schedule,
      epochs: model.get('epochs', count) ?? 1,
      batchSize: model.get('batch_size', count) ?? 1,
      clipNorm: model.get('clip_grad_by_norm', positive),
    },
    loss: model.get('loss', choice('mse', 'cross', 'none')),
    savePath: model.path('save_path'),
    inputs: model.get('input_layers', connections),
    labels: model.get('label_layers', connections),
  };
  for (const [name, keys] of Object.entries(DATA_KEYS)) sections.get(name)?.ignore(...keys);
  for (const name of RESERVED_SECTIONS) sections.get(name)?.finish();
  return settings;
}
