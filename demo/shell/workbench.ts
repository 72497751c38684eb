// What every tab does alike: starting a run under <training-panel>, resuming it after a reload, results and saved runs.

import type { TrainingControls, TrainingPanel } from 'wasmtrain/ui';
import { download, element, find, fromHtml, onDrop } from './dom.js';
import { addRun, dataOf, deleteRun, listRuns, type Run, type SavedRun } from './runs.js';
import { savedRunRow } from './saved-runs.js';
import type { Export, Findings, ModelChoice, Task } from './task.js';
import { messageOf } from './wording.js';
import view from './workbench.html?raw';

const SECONDS_BETWEEN_SAVES = 2;
const NO_STEPS = { step: 0, totalSteps: 0 };

export class Workbench<Data, Model extends { dispose(): Promise<void> }> {
  readonly #root = fromHtml(view);
  readonly #panel: TrainingPanel = find(this.#root, 'training-panel.panel');
  readonly #task: Task<Data, Model>;
  #run?: Run;
  #model?: Model;
  /** True while saved runs are being read or changed. */
  #isBusy = false;

  constructor(task: Task<Data, Model>) {
    const root = this.#root;
    const { wording, dataCard, trialCard, models, sample } = (this.#task = task);
    for (const slot of root.querySelectorAll<HTMLElement>('[data-wording]')) {
      slot.textContent = wording[slot.dataset.wording as keyof typeof wording];
    }
    find(root, 'div.launch').before(dataCard.root);
    find(root, 'section.trial').append(trialCard.root);

    const picker = find(root, 'select.model');
    for (const { id, title, megabytes } of models) {
      picker.add(new Option(megabytes ? `${title}, ${megabytes} MB` : title, id));
    }
    find(root, 'label.models').hidden = models.length < 2;
    find(root, 'button.sample').addEventListener('click', () => {
      if (this.#mayReplaceData()) void this.#act(async () => this.#start(sample.model, await sample.load()));
    });
    find(root, 'button.train').addEventListener('click', () => {
      const { data } = dataCard.draft();
      if (data !== undefined) void this.#act(() => this.#start(models[picker.selectedIndex], data));
    });
    for (const type of ['change', 'input']) dataCard.root.addEventListener(type, () => this.#enableControls());
    // The whole page takes drops for the tab that is showing, because the browser would leave it for one that misses.
    onDrop(document.documentElement, (transfer) => root.closest('[hidden]') || dataCard.drop(transfer));
    this.#panel.addEventListener('statechange', () => {
      this.#enableControls();
      void this.#showSavedRuns();
    });
  }

  /** Shows the tab, and offers to resume its latest run if that is unfinished. */
  mount(parent: HTMLElement): Promise<void> {
    parent.append(this.#root);
    return this.#whileBusy(async () => {
      const latest = (await listRuns(this.#task.id)).at(0);
      if (!latest || latest.checkpoint?.finished) return;
      const train = await this.#open(latest, (await dataOf(latest)) as Data);
      this.#panel.offerResume(latest.checkpoint ?? NO_STEPS, train).catch(shownByPanel);
      // On a phone the offer is a screen or more down.
      this.#panel.scrollIntoView({ block: 'nearest' });
    });
  }

  get #isTraining(): boolean {
    return this.#panel.state === 'running' || this.#panel.state === 'cancelling';
  }

  #mayReplaceData(): boolean {
    return this.#task.dataCard.mayReplace?.() ?? true;
  }

  /** Each run has a name of its own, so none replaces another. */
  async #start(model: ModelChoice, data: Data): Promise<void> {
    const { id: task, subjectOf } = this.#task;
    const startedAt = Date.now();
    const title = `${model.title} on ${subjectOf(data)}`;
    const run = { name: `${task}-${startedAt}`, task, modelId: model.id, title, startedAt };
    await addRun(run, data);
    this.#panel.train(await this.#open(run, data)).catch(shownByPanel);
  }

  async #resume(run: Run): Promise<void> {
    this.#panel.train(await this.#open(run, (await dataOf(run)) as Data)).catch(shownByPanel);
  }

  async #delete(run: Run): Promise<void> {
    await deleteRun(run);
    if (run.name === this.#run?.name) this.#close();
  }

  /** Makes `run` the tab's, and gives the function that trains it. */
  async #open(run: Run, data: Data): Promise<(controls: TrainingControls) => Promise<void>> {
    const task = this.#task;
    this.#close();
    await task.dataCard.show(data);
    this.#run = run;
    find(this.#root, 'span.run-title').textContent = run.title;
    const checkpoint = { name: run.name, everySeconds: SECONDS_BETWEEN_SAVES };
    return async (controls) => {
      const model = (this.#model ??= await task.open(run.modelId, data, controls));
      this.#showResults(await task.train(model, data, { ...controls, checkpoint }), task.exports(model));
    };
  }

  #close(): void {
    void this.#model?.dispose();
    this.#model = this.#run = undefined;
    this.#panel.reset();
    this.#task.trialCard.clear();
    find(this.#root, 'span.run-title').textContent = '';
    find(this.#root, 'section.results').hidden = true;
  }

  #showResults({ figure = '', summary, details = [] }: Findings, exports: Export[]): void {
    const root = this.#root;
    find(root, 'strong.figure').textContent = figure;
    find(root, 'span.summary').textContent = summary;
    find(root, 'div.details').replaceChildren(...details);
    find(root, 'div.exports').replaceChildren(...exports.map((each) => this.#exportButton(each)));
    find(root, 'section.results').hidden = false;
  }

  #exportButton({ title, fileName, bytes }: Export): HTMLElement {
    const button = element('button', {}, title);
    button.addEventListener('click', () => {
      // Not `disabled`, which would drop the keyboard's focus.
      if (button.hasAttribute('aria-disabled')) return;
      button.setAttribute('aria-disabled', 'true');
      void this.#reporting(async () => download(fileName, await bytes())).then(() =>
        button.removeAttribute('aria-disabled'),
      );
    });
    return button;
  }

  async #showSavedRuns(): Promise<void> {
    const rowOf = (run: SavedRun) =>
      savedRunRow(run, {
        isTraining: this.#isTraining && run.name === this.#run?.name,
        open: () => this.#mayReplaceData() && this.#act(() => this.#resume(run)),
        remove: () => confirm(`Delete “${run.title}” and its copy of the data?`) && this.#act(() => this.#delete(run)),
      });
    const rows = (await listRuns(this.#task.id)).map(rowOf);
    find(this.#root, 'ul.runs').replaceChildren(...rows);
    find(this.#root, 'fieldset.saved').hidden = rows.length === 0;
  }

  /** The button that was pressed is disabled or gone afterwards, so the focus needs another place. */
  async #act(work: () => Promise<void>): Promise<void> {
    await this.#whileBusy(work);
    find(this.#root, 'section.training').focus({ preventScroll: !this.#isTraining });
  }

  async #whileBusy(work: () => Promise<void>): Promise<void> {
    this.#isBusy = true;
    this.#enableControls();
    await this.#reporting(() => work().finally(() => this.#showSavedRuns()));
    this.#isBusy = false;
    this.#enableControls();
  }

  async #reporting(work: () => Promise<void>): Promise<void> {
    const problem = find(this.#root, 'p.problem');
    problem.textContent = '';
    await work().catch((error: unknown) => {
      problem.textContent = messageOf(error);
      problem.scrollIntoView({ block: 'nearest' });
    });
  }

  #enableControls(): void {
    const root = this.#root;
    const isLocked = this.#isBusy || this.#isTraining;
    const { data, hint } = this.#task.dataCard.draft();
    find(root, 'button.sample').disabled = find(root, 'fieldset.saved').disabled = isLocked;
    find(root, 'button.train').disabled = isLocked || data === undefined;
    find(root, 'button.train').classList.toggle('primary', data !== undefined && this.#panel.state === 'idle');
    const status = find(root, 'p.draft');
    // A screen reader would repeat it.
    if (status.textContent !== hint) status.textContent = hint;
  }
}

function shownByPanel(): void {}
