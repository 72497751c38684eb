import { factoryOfLines } from './line.js';

/** Takes `ports`, with the port to each peer at that peer's rank. They stay open, for the next run. */
export const messagePortFactory = factoryOfLines('messagePort', ({ ports }, peer) => {
  const port = (ports as MessagePort[] | undefined)?.[peer];
  if (typeof port?.postMessage !== 'function') throw new Error(`ports[${peer}] of replicas must be a MessagePort`);
  return port;
});
