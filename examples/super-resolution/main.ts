import { checkpoints } from 'wasmtrain';
import 'wasmtrain/ui';
import type { TrainingControls, TrainingPanel } from 'wasmtrain/ui';
import { find, showComparison } from './gallery.js';
import { addPhoto, loadPhotos, removePhotos } from './library.js';
import { cut, SIDE, type Patch } from './patches.js';
import { createUpscaler, train, type Upscaler } from './upscaler.js';

const CHECKPOINT = 'super-resolution';
const HOLD_OUT_EVERY = 7;
const MOST_HELD_OUT = 64;
const STEPS_BETWEEN_VIEWS = 100;

const panel = find<TrainingPanel>('training-panel');
const picker = find<HTMLInputElement>('#picker');

/** What follows from one set of photos. Without enough of them there is none. */
let project: { upscaler: Upscaler; training: Patch[]; heldOut: Patch[] } | undefined;
let isLoading = false;

const isBusy = (): boolean => isLoading || panel.state === 'running' || panel.state === 'cancelling';

function showControls(): void {
  find<HTMLFieldSetElement>('#photos').disabled = isBusy();
  find<HTMLButtonElement>('#train').disabled = !project || isBusy() || panel.state === 'paused';
  find('#train').hidden = panel.state !== 'idle' && panel.state !== 'failed';
}

function complain(problem: unknown): void {
  find('#problem').textContent = problem instanceof Error ? problem.message : String(problem);
}

async function run(controls: TrainingControls): Promise<void> {
  if (!project) return;
  const { upscaler, training, heldOut } = project;
  try {
    await train(upscaler, training, {
      ...controls,
      checkpoint: { name: CHECKPOINT, everySeconds: 2 },
      onStep(report) {
        controls.onStep(report);
        if (report.step % STEPS_BETWEEN_VIEWS === 0) showComparison(upscaler, heldOut).catch(complain);
      },
    });
  } finally {
    await showComparison(upscaler, heldOut);
  }
}

/** The panel shows how a run failed, and one that is given up has not failed. */
const follow = (running: Promise<void>): void => void running.catch(() => {});

async function openProject(): Promise<void> {
  const photos = await loadPhotos();
  const patches = photos.flat();
  const every = Math.max(HOLD_OUT_EVERY, Math.ceil(patches.length / MOST_HELD_OUT));
  const heldOut = patches.filter((_, index) => index % every === every - 1);
  const training = patches.filter((_, index) => index % every !== every - 1);

  await project?.upscaler.dispose();
  project = heldOut.length > 0 ? { upscaler: await createUpscaler(), training, heldOut } : undefined;
  find('#count').textContent = project
    ? `Photos: ${photos.length}. Patches: ${training.length} to learn from, ${heldOut.length} held out.`
    : `Add ${photos.length > 0 ? 'more photos' : 'a few sharp photos'} to begin.`;
  find('#comparison').hidden = !project;
  if (!project) return;

  await showComparison(project.upscaler, project.heldOut);
  const saved = (await checkpoints.list()).find(({ name }) => name === CHECKPOINT);
  // A finished run gives its weights back without training.
  if (saved) follow(saved.finished ? panel.train(run) : panel.offerResume(saved, run));
}

/** Reads the photos anew after `change`, with the controls off meanwhile. */
async function load(change?: () => Promise<void>): Promise<void> {
  if (isBusy()) return;
  isLoading = true;
  showControls();
  complain('');
  await change?.().catch(complain);
  await openProject().catch(complain);
  isLoading = false;
  showControls();
}

/** Other photos make another run. */
async function forgetRun(): Promise<void> {
  panel.reset();
  await checkpoints.delete(CHECKPOINT);
}

async function addFiles(files: File[]): Promise<void> {
  const skipped: string[] = [];
  for (const file of files) {
    const patches = await cut(file).catch(() => []);
    if (patches.length === 0) {
      skipped.push(file.name);
      continue;
    }
    await forgetRun();
    await addPhoto(patches);
  }
  if (skipped.length > 0) complain(`Not a photo of at least ${SIDE} x ${SIDE} pixels: ${skipped.join(', ')}`);
}

function offer(list: FileList | null | undefined): void {
  const files = [...(list ?? [])];
  picker.value = '';
  if (files.length > 0) void load(() => addFiles(files));
}

picker.onchange = () => offer(picker.files);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  offer(event.dataTransfer?.files);
};
find('#choose').onclick = () => picker.click();
find('#remove').onclick = () => load(() => forgetRun().then(removePhotos));
find('#train').onclick = () => follow(panel.train(run));
panel.addEventListener('statechange', showControls);
void load();
