// The reader of examples that each have an input and a target, such as `{ input, label }`.

import { describe, invalid, quoteAll } from '../base/errors.js';
import { anything, arrayOf, label, nonNegative, record, type Rule } from '../base/options.js';
import { isList } from '../model/data/arrays.js';
import type { Examples, Reader } from './description.js';
import type { Head } from './head.js';
import { GivenFeatures, Inputs, type InputReader, type Titled } from './inputs.js';

/** `features` come from `embed`. `weight` is a factor on the example's loss. */
export type Example<Input> = ({ input: Input } | { features: Float32Array | readonly number[] }) & {
  label: string;
  weight?: number;
};

/** Where an example has its target. */
export interface TargetField<Target> {
  name: string;
  rule: Rule<Target>;
  labelsOf(target: Target): string[];
}

export const LABEL_FIELD: TargetField<string> = { name: 'label', rule: label, labelsOf: (target) => [target] };

type Titles = (index: number) => string;
type Taken<Target> = Examples<Target> & { titleOf: Titles };

/** `context` is whatever else changes the samples, such as their preprocessing. */
export function exampleReader<Settings, Target>(
  inputs: InputReader<Titled>,
  field: TargetField<Target>,
  context: unknown,
): Reader<Settings, Taken<Target>, Target> {
  const form = `{ input, ${field.name} }`;

  function takeAll(given: unknown[], titleOf: Titles): Taken<Target> {
    const examples = Array.from(given, (example, index) => {
      const title = titleOf(index);
      const { input, features, weight, [field.name]: target } = record(example, `${title}, as ${form},`);
      if (input === undefined && !isList(features))
        throw invalid(`${title} needs an "input", or the "features" that embed gives.`);
      return {
        entry:
          input === undefined
            ? new GivenFeatures(new Float32Array(features as number[]), title)
            : { input, title: `${title}.input` },
        target: field.rule(target, `${title}.${field.name}`),
        weight: weight === undefined ? undefined : nonNegative(weight, `${title}.weight`),
      };
    });
    return {
      inputs: new Inputs(
        inputs,
        examples.map(({ entry }) => entry),
      ),
      targets: examples.map(({ target }) => target),
      weights: examples.map(({ weight }) => weight),
      titleOf,
    };
  }

  return {
    title: 'examples',
    rules: { fit: { classWeight: anything }, stream: { labels: arrayOf(label) } },
    inputs,

    take(given, name) {
      if (Array.isArray(given) && given.length > 0) return takeAll(given, (index) => `${name}[${index}]`);
      throw invalid(`${name} must be an array of ${form} that is not empty, but it is ${describe(given)}.`);
    },

    takeOne(given, { signal }) {
      const taken = takeAll([given], () => 'example');
      taken.inputs.readAhead(signal);
      return taken;
    },

    survey(data, { caller, options, settings }, head) {
      const seen =
        data?.targets.flatMap((target) => field.labelsOf(target)) ?? (options.labels as string[] | undefined);
      const labels = (head as Head).labelsWith(seen ?? []);
      if (caller === 'estimateMemory') return { settings, labels: labels.length > 0 ? labels : ['a', 'b'] };
      if (labels.length < 2 && !data) throw invalid('fitStream needs the option "labels", with two labels or more.');
      if (labels.length < 2) throw invalid(`A classifier needs two labels or more, but has only ${quoteAll(labels)}.`);
      return { settings, labels, identity: (...examples) => [labels, ...examples, context, options.augment === true] };
    },

    read(groups, { labels }) {
      const known = new Set(labels);
      for (const { targets, titleOf } of groups) {
        targets.forEach((target, index) => {
          const strange = field.labelsOf(target).find((each) => !known.has(each));
          if (strange === undefined) return;
          throw invalid(
            `${titleOf(index)} has the label ${describe(strange)}, which is not one of those learned: ${quoteAll(labels)}.`,
          );
        });
      }
      return groups;
    },
  };
}
