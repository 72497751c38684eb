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
import { windowsOf, type Windows } from './corpus.js';
import { interpret, readCorpus, readPassage, type Passage } from './passages.js';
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

export function corpusReader<Settings>(
  session: Session,
  tokenizer: Tokenizer,
  language: LanguageSettings,
): Reader<Settings, Passages, Int32Array> {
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
      fit: { sequenceLength: count },
      evaluate: { sequenceLength: count, batchSize: count, onWarning: TRAINING_RULES.onWarning },
    },
    take: (given, name) => ({ name, passages: readCorpus(given, name) }),
    takeOne: (given) => ({ name: 'sample', passages: [readPassage(given, 'sample')] }),

    async read(corpora, { caller, options, job }) {
      const lengths = windowLengths(language, options);
      const { resumesVersion1 = false, onProgress } = options;
      const { signal } = job;
      const cutsChats = resumesVersion1 || options.sequenceLength !== undefined;
      const windowing = { ...lengths, cutsChats, resumesVersion1, endId: language.endIds[0], signal, onProgress };
      const all: Windows[] = [];
      for (const { name, passages } of corpora) {
        const meant = resumesVersion1 ? passages : await interpret(passages, signal);
        all.push(await windowsOf(meant, name, tokenizer, windowing));
      }

      const [first, ...more] = all.flatMap(({ truncated }) => truncated);
      if (first !== undefined) {
        const which = more.length > 0 ? `${first} and ${more.length} more were` : `${first} was`;
        const message = `${which} truncated to ${lengths.chatLength} tokens. Raise sequenceLength, or leave it out.`;
        session.warnings.warn(invalid(message), options.onWarning);
      }
      if (caller === 'fitStream' && all[0].x.length > 1) {
        throw invalid(`The sample has over ${all[0].longest} tokens. Split it, or raise sequenceLength.`);
      }
      return all.map(({ x, y, longest }) => ({ inputs: new Inputs(windowReader, x), targets: y, longest }));
    },
  };
}
