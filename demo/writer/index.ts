// The Writer tab: LoRA on a language model, with what it writes before and after side by side.

import { zipSync } from 'fflate';
import { TextGenerator, type GeneratorFitOptions } from 'wasmtrain/text';
import { downloading } from '../shell/hub.js';
import type { Findings, ModelChoice, Task } from '../shell/task.js';
import { counted } from '../shell/wording.js';
import { Workbench } from '../shell/workbench.js';
import { Author } from './author.js';
import { diary } from './diary.js';
import { SamplesCard } from './samples-card.js';
import { splitText } from './split-text.js';
import './style.css';
import { WritingCard, type Writing } from './writing-card.js';

const SMOLLM: ModelChoice = { id: 'HuggingFaceTB/SmolLM2-135M-Instruct', title: 'SmolLM2', megabytes: 269 };
const DISTILGPT2: ModelChoice = { id: 'distilbert/distilgpt2', title: 'DistilGPT2', megabytes: 353 };

/** Short windows and a bold rate, so that a new voice shows within a few dozen steps. */
const TUNING = {
  tune: 'lora',
  sequenceLength: 64,
  optimizer: { learningRate: 3e-3 },
  schedule: { type: 'cosine', warmupSteps: 3, finalRatio: 0.1 },
} satisfies GeneratorFitOptions;

const trialCard = new SamplesCard();

/** Passes over lines without words, such as rules of dashes. */
function firstTwoWords(text: string): string {
  const line = text.split('\n').find((each) => /[\p{L}\p{N}]/u.test(each)) ?? text;
  return /^\S{1,20}( \S{1,20})?/u.exec(line.trim())?.[0] ?? '';
}

function findingsOf(heldOut: string | undefined, before?: number, after?: number): Findings {
  if (heldOut === undefined || before === undefined || after === undefined) {
    return {
      summary: 'The end of this text has too few words or repeats an earlier part, so it cannot test the model.',
    };
  }
  return {
    figure: `${before.toFixed(1)} → ${after.toFixed(1)}`,
    summary: `perplexity on the ${counted([...heldOut].length, 'character')} kept out of training. Lower is better.`,
  };
}

const task: Task<Writing, Author> = {
  id: 'writer',
  wording: {
    headline: 'Teach a language model to write like you',
    intro: 'LoRA trains a small adapter on your text, and leaves the model under it as it is.',
    sample: 'Train on a pirate’s diary',
    sampleHint: `Made-up text · downloads ${SMOLLM.megabytes} MB once`,
    data: 'Add text',
    train: 'Train on this text',
    trial: 'Compare',
  },
  models: [SMOLLM, DISTILGPT2],
  sample: { model: SMOLLM, load: () => ({ text: diary(), steps: 40 }) },
  dataCard: new WritingCard(),
  trialCard,
  subjectOf: ({ text }) => `“${firstTwoWords(text)}…”`,
  describe: ({ text, steps }) => `${counted(steps, 'step')} on ${counted([...text].length, 'character')}`,
  open: async (id, _, controls) => new Author(await TextGenerator.fromPretrained(id, downloading(controls))),

  async train(author, { text, steps }, options, isVersion1) {
    const { generator } = author;
    const { signal, onProgress } = options;
    const { training, heldOut } = splitText(text, isVersion1);
    const test = async () => (heldOut ? (await generator.evaluate(heldOut, { signal })).perplexity : undefined);
    const announce = (phase: string) => onProgress({ phase, done: 0, total: 0 });

    // A model that has just been loaded has no adapter yet, even if its run has a checkpoint.
    if (!author.hasBaseline) {
      announce('writing as it is');
      await trialCard.showBefore(author, firstTwoWords(text), signal);
      author.firstPerplexity = await test();
      author.hasBaseline = true;
    }
    // A Cancel may come after these, while it writes.
    author.result ??= await generator.fit(training, { ...TUNING, ...options, maxSteps: steps });
    author.adapter ??= await generator.exportAdapter({ signal });

    announce('writing as it has learnt');
    const findings = findingsOf(heldOut, author.firstPerplexity, await test());
    await trialCard.showAfter(author, signal);
    trialCard.offer(author);
    return { result: author.result, findings };
  },

  exports: ({ adapter = {} }) => [
    {
      title: 'Export adapter',
      fileName: 'adapter.zip',
      bytes: () => Promise.resolve(zipSync(adapter, { level: 0 })),
    },
  ],
};

export function mount(root: HTMLElement): Promise<void> {
  return new Workbench(task).mount(root);
}
