import { layers, sequential } from 'wasmtrain';
import { joinFederation, type RoundReport } from 'wasmtrain/flower';
import { readShare } from './data.js';

const status = document.querySelector('[role=status]') as HTMLElement;
const progress = document.querySelector('progress') as HTMLProgressElement;
const button = document.querySelector('button') as HTMLButtonElement;
const table = document.querySelector('tbody') as HTMLTableSectionElement;

const leaving = new AbortController();
button.addEventListener('click', () => leaving.abort());
// Without this, the others would wait until the server misses this page's heartbeat.
addEventListener('pagehide', () => leaving.abort());

function showRound({ round, phase, loss, accuracy = NaN }: RoundReport): void {
  status.textContent = 'Waiting for the others…';
  if (phase !== 'evaluate') return;
  const row = table.insertRow();
  for (const text of [round, loss.toFixed(3), `${(100 * accuracy).toFixed(1)}%`]) row.insertCell().append(String(text));
}

async function takePart(share: number): Promise<string> {
  const [data, validation] = await Promise.all([readShare('train', share), readShare('t10k', share)]);
  // The layers' names are those of the server's arrays.
  const model = await sequential(
    { shape: [784] },
    [
      layers.rescale({ scale: 1 / 255 }),
      layers.dense({ name: 'hidden', units: 128, activation: 'relu' }),
      layers.dense({ name: 'head', units: 10 }),
    ],
    { seed: share },
  );

  status.textContent = 'Waiting for a run…';
  const { rounds } = await joinFederation(model, data, {
    url: '/',
    loss: 'crossEntropy',
    validation,
    signal: leaving.signal,
    onRound: showRound,
    onStep({ step, totalSteps }) {
      status.textContent = 'Training…';
      progress.value = step / totalSteps;
    },
    onWarning: ({ message }) => (status.textContent = message),
  });
  return `The run is over. This page trained in ${rounds} of its rounds.`;
}

const share = Number(new URLSearchParams(location.search).get('share'));
status.textContent = await takePart(share).catch((error: Error) =>
  leaving.signal.aborted ? 'You have left the federation.' : error.message,
);
button.disabled = true;
