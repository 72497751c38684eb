// The engine's worker with a fault, which the query of its URL names. It strikes in replica 1, in the fourth step.

const fault = new URLSearchParams(location.search).get('fault');

let tallies = 0;
let isFaulty = false;
const post = MessagePort.prototype.postMessage;
MessagePort.prototype.postMessage = function (message, transfer) {
  const { tensor, destination } = message?.key ?? {};
  isFaulty ||= tensor === 'tally' && destination === 1 && ++tallies === 4;
  if (isFaulty && fault === 'dies') return self.close();
  while (isFaulty && fault === 'stalls');
  if (isFaulty && message?.bytes) message.bytes[0] ^= 1;
  post.call(this, message, transfer);
};

self.importScripts('/dist/web/workers/engine.js');
