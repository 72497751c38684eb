import type { Surroundings } from '../js/host.js';
import { indexedDbStore } from './indexed-db-store.js';

let channel: MessageChannel | undefined;
const waiting: (() => void)[] = [];

function yieldToEvents(): Promise<void> {
  if (!channel) {
    channel = new MessageChannel();
    channel.port1.onmessage = () => waiting.shift()?.();
  }
  channel.port2.postMessage(undefined);
  return new Promise((resolve) => waiting.push(resolve));
}

export const surroundings: Surroundings = { yieldToEvents, openStore: () => indexedDbStore };
