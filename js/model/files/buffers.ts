import { pendingRun } from '../checkpoints/newest.js';
import type { Session } from '../session.js';

/** Freezes the buffers of an imported model. 0.1.0 trained them, so a run that it left unfinished goes on doing so. */
export async function freezeBuffers(session: Session, buffers: ReadonlySet<string>): Promise<void> {
  const { network } = session;
  const all = network.rates;
  const parameters = new Map([...all].filter(([name]) => !buffers.has(name)));
  await network.setRates(parameters);

  session.beforeFit = async (options, { signal }) => {
    const run = await pendingRun(options, signal);
    const isCallersChoice = network.rates !== all && network.rates !== parameters;
    if (!isCallersChoice) await network.setRates(run && !run.starts ? all : parameters);
  };
}
