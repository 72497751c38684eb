// A transport written from docs/replicas.md: rank 0 listens on the loopback address, and rank 1 connects to it.
//
// It takes `port`, or on rank 0 `onListening(port)`. `spoil(frame)` may change each reply before it is sent.

import { once } from 'node:events';
import { registerServerFactory } from 'wasmtrain';
import { WebSocket, WebSocketServer } from 'ws';

async function answer({ socket, rendezvous, spoil = (frame) => frame }, key) {
  const frame = (header, bytes = []) => Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), Buffer.from(bytes)]);
  const reply = await rendezvous.receive(key).then(
    (bytes) => frame({ reply: key }, bytes),
    ({ message }) => frame({ reply: key, failure: message }),
  );
  socket.send(spoil(reply));
}

function hear(server, frame) {
  const end = frame.indexOf('\n');
  const { request, reply, failure } = JSON.parse(frame.subarray(0, end));
  if (request) return void answer(server, request);
  const { resolve, reject } = server.requests.get(JSON.stringify(reply));
  server.requests.delete(JSON.stringify(reply));
  if (failure) reject(new Error(failure));
  else resolve(frame.subarray(end + 1));
}

function adopt(server, socket) {
  server.socket = socket;
  server.closed = new Promise((resolve) => socket.on('close', resolve));
  socket.on('close', () => server.rendezvous.abort('the socket closed'));
  socket.on('error', (error) => server.rendezvous.abort(error));
  socket.on('message', (frame) => {
    try {
      hear(server, frame);
    } catch (error) {
      server.rendezvous.abort(error);
    }
  });
}

registerServerFactory('websocket', {
  accept: (protocol) => protocol === 'ws',
  init: (definition) => ({ ...definition, requests: new Map() }),
  async start(server) {
    if (server.rank > 0) {
      adopt(server, new WebSocket(`ws://127.0.0.1:${server.port}`));
      return once(server.socket, 'open');
    }
    server.listener = new WebSocketServer({ host: '127.0.0.1', port: 0 });
    server.listener.on('connection', (socket) => adopt(server, socket));
    await once(server.listener, 'listening');
    server.onListening(server.listener.address().port);
    return once(server.listener, 'connection');
  },
  stop({ socket, listener }) {
    socket?.close();
    listener?.close();
  },
  join: ({ closed }) => closed,
  delete: ({ socket }) => socket?.terminate(),
  rendezvous: {
    init: (server, rendezvous) => Object.assign(server, { rendezvous }),
    receiveFromRemoteAsync({ socket, requests }, key) {
      socket.send(Buffer.from(`${JSON.stringify({ request: key })}\n`));
      return new Promise((resolve, reject) => requests.set(JSON.stringify(key), { resolve, reject }));
    },
    delete: ({ requests }) => requests.clear(),
  },
});
