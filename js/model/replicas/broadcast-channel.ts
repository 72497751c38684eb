import { text } from '../../base/options.js';
import { factoryOfLines } from '../../protocol/replicas/line.js';

/** Takes `channel`, which names the group. Each pair has a channel of its own, so that no gradient is copied in vain. */
export const broadcastChannelFactory = factoryOfLines(
  'broadcastChannel',
  ({ channel = 'default', rank }, peer) => {
    const pair = `${Math.min(rank, peer)}-${Math.max(rank, peer)}`;
    return new BroadcastChannel(`wasmtrain:replicas:${pair}:${text(channel, 'channel of replicas')}`);
  },
  (channel) => channel.close(),
);
