// The engine's worker with a fault, which the query of its URL names.

const fault = new URLSearchParams(location.search).get('fault');

if (fault === 'no-indexed-db') Object.defineProperty(self, 'indexedDB', { value: undefined });

let isPoolThread = false;
addEventListener('message', ({ data }) => (isPoolThread ||= data.type === 'join'));

/** Whether the engine has reported a step that no checkpoint holds yet. */
let hasTrained = false;
const post = self.postMessage;
self.postMessage = (message, options) => {
  hasTrained ||= message.listener === 'steps';
  post(message, options);
};

// The core asks for its cancel flag before each tile, so that is where a read out of bounds can be slipped in.
// It comes only once, which leaves the engine able to save if it wrongly tries to.
let traps = 0;
const { Instance } = WebAssembly;
WebAssembly.Instance = function (module, imports) {
  const { isFlagged } = imports.host;
  imports.host.isFlagged = (call) => {
    const isDue = isPoolThread ? fault === 'pool-trap' : fault === 'engine-trap' && hasTrained;
    if (isDue && traps++ === 0) instance.exports.wt_hash(-64, 32, 0n);
    return isFlagged(call);
  };
  const instance = new Instance(module, imports);
  return instance;
};

self.importScripts('/dist/web/workers/engine.js');
