// The reader of a language model's texts and conversations.

import { invalid } from '../../base/errors.js';
import { count } from '../../base/options.js';
import { inputsOf } from '../../graph/spec.js';
import { readInputs } from '../../model/data/dataset.js';
import { TRAINING_RULES } from '../../model/fit-options.js';
import type { Session } from '../../model/session.js';
import type { CallSettings, Reader } from '../description.js';
import { Inputs, type InputReader } from '../inputs.js';
import type { LanguageSettings } from './completion.js';
import { samplesOf, type Samples } from './corpus.js';
import { interpret, readCorpus, readPassage, type Passage } from './passages.js';
import { dpoOptions, preference, type DpoOptions, type Pair } from './preferences.js';
import { isPair } from './records.js';
import type { Tokenizer } from './tokenizer.js';

const TEXT_LENGTH = 128;
const CHAT_LENGTH = 512;
export const WINDOWS_PER_BATCH = 2;

/** Passages, and what errors call them together. */
interface Passages {
  name: string;
  passages: Passage[];
}

/** How many tokens a sample of text and one of a conversation may have. */
export function windowLengths({ contextLength }: LanguageSettings, options: CallSettings) {
  const chosen = options.sequenceLength as number | undefined;
  if (chosen !== undefined && chosen > contextLength) {
    throw invalid(`sequenceLength is ${chosen}, but the model sees at most ${contextLength} tokens.`);
  }
  return {
    textLength: chosen ?? Math.min(TEXT_LENGTH, contextLength),
    chatLength: chosen ?? Math.min(CHAT_LENGTH, contextLength),
  };
}

/** Pairs have a loss of their own, so a call takes only those or none. A stream must know which before it has any. */
function arePreferences(passages: Passage[], caller: string, { dpo }: CallSettings): boolean {
  const pair = passages.find(({ content }) => isPair(content));
  const other = passages.find(({ content }) => !isPair(content));
  if (other && (pair || dpo)) {
    const reason = pair ? `${pair.title} has both` : 'the option "dpo" is set';
    throw invalid(`${other.title} has no chosen and rejected answer, but ${reason}. Train on each kind by itself.`);
  }
  if (pair && caller === 'fitStream' && !dpo)
    throw invalid('A stream of preferences needs the option "dpo", such as {}.');
  return pair !== undefined;
}

export function corpusReader<Settings>(
  session: Session,
  tokenizer: Tokenizer,
  language: LanguageSettings,
): Reader<Settings, Passages, unknown> {
  const windowReader: InputReader<Int32Array, Int32Array> = {
    chunkSize: Infinity,
    batchSize: WINDOWS_PER_BATCH,
    read: (windows) => Promise.resolve(windows),
    async append(samples, windows, { signal }) {
      await samples.upload(readInputs(windows, inputsOf(session.network.graph.spec)).columns, signal);
    },
  };

  return {
    title: 'data',
    rules: {
      fit: { sequenceLength: count, dpo: dpoOptions },
      evaluate: { sequenceLength: count, dpo: dpoOptions, batchSize: count, onWarning: TRAINING_RULES.onWarning },
    },
    take: (given, name) => ({ name, passages: readCorpus(given, name) }),
    takeOne: (given) => ({ name: 'sample', passages: [readPassage(given, 'sample')] }),

    async read(corpora, { caller, options, job }) {
      const lengths = windowLengths(language, options);
      const { resumesVersion1 = false, onProgress } = options;
      const { signal } = job;
      const cutsChats = resumesVersion1 || options.sequenceLength !== undefined;
      const windowing = {
        ...lengths,
        tokenizer,
        cutsChats,
        resumesVersion1,
        endId: language.endIds[0],
        signal,
        onProgress,
      };
      const meant: Passage[][] = [];
      for (const { passages } of corpora) meant.push(resumesVersion1 ? passages : await interpret(passages, signal));
      const arePairs = arePreferences(meant.flat(), caller, options);
      const objective = arePairs ? preference(options.dpo as DpoOptions, options.tune) : undefined;
      const all: Samples[] = [];
      for (const [index, { name }] of corpora.entries()) all.push(await samplesOf(meant[index], name, windowing));

      const [first, ...more] = all.flatMap(({ truncated }) => truncated);
      if (first !== undefined) {
        const which = more.length > 0 ? `${first} and ${more.length} more were` : `${first} was`;
        const advice = arePairs
          ? ", from the prompt's start. Raise sequenceLength"
          : '. Raise sequenceLength, or leave it out';
        session.warnings.warn(
          invalid(`${which} truncated to ${lengths.chatLength} tokens${advice}.`),
          options.onWarning,
        );
      }
      if (caller === 'fitStream' && all[0].windows.length > 1) {
        throw invalid(`The sample has over ${all[0].longest} tokens. Split it, or raise sequenceLength.`);
      }
      return all.map(({ windows, longest }) => ({
        inputs: new Inputs(
          windowReader,
          windows.map(([{ x }]) => x),
        ),
        targets: arePairs ? (windows as Pair[]) : windows.map(([{ y }]) => y),
        objective,
        longest,
      }));
    },
  };
}
