// The Writer tab: LoRA on a language model, with what it writes before and after side by side.

import { zipSync } from 'fflate';
import { TextGenerator, type GeneratorFitOptions } from 'wasmtrain/text';
import { downloading } from '../shell/hub.js';
import type { ModelChoice, Task } from '../shell/task.js';
import { counted } from '../shell/wording.js';
import { Workbench } from '../shell/workbench.js';
import { Author } from './author.js';
import { diary } from './diary.js';
import { SamplesCard } from './samples-card.js';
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

const MOST_HELD_OUT = 1000;

const trialCard = new SamplesCard();

/** Keeps the last tenth out of training. */
function splitText(text: string): { training: string; heldOut: string } {
  const characters = [...text];
  const cut = characters.length - Math.min(MOST_HELD_OUT, Math.floor(characters.length / 10));
  return { training: characters.slice(0, cut).join(''), heldOut: characters.slice(cut).join('') };
}

function firstTwoWords(text: string): string {
  return /^\S{1,20}( \S{1,20})?/u.exec(text)?.[0] ?? '';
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
  open: async (id, _, controls) => new Author(await TextGenerator.fromPretrained(id, downloading(controls))),

  async train(author, { text, steps }, options) {
    const { generator } = author;
    const { signal, onProgress } = options;
    const { training, heldOut } = splitText(text);
    const test = async () => (await generator.evaluate(heldOut, { signal })).perplexity;
    const announce = (phase: string) => onProgress({ phase, done: 0, total: 0 });

    // A model that has just been loaded has no adapter yet, even if its run has a checkpoint.
    if (author.firstPerplexity === undefined) {
      announce('writing as it is');
      await trialCard.showBefore(author, firstTwoWords(text), signal);
      author.firstPerplexity = await test();
    }
    await generator.fit(training, { ...TUNING, ...options, maxSteps: steps });
    announce('writing as it has learnt');
    await trialCard.showAfter(author, signal);
    const perplexity = await test();
    author.adapter = await generator.exportAdapter({ signal });
    trialCard.offer(author);
    return {
      figure: `${author.firstPerplexity.toFixed(1)} → ${perplexity.toFixed(1)}`,
      summary: `perplexity on the ${counted([...heldOut].length, 'character')} kept out of training. Lower is better.`,
    };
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
