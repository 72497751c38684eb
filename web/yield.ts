let channel: MessageChannel | undefined;
const waiting: (() => void)[] = [];

export function yieldToEvents(): Promise<void> {
  if (!channel) {
    channel = new MessageChannel();
    channel.port1.onmessage = () => waiting.shift()?.();
  }
  channel.port2.postMessage(undefined);
  return new Promise((resolve) => waiting.push(resolve));
}
