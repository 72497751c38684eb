import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * Stands before a SuperLink. `fault(route, count)` decides the fate of the `count`th call of a route: an HTTP status,
 * `'stall'`, `'lose answer'`, `'lose message'` for an answer that is not empty, or nothing.
 */
export async function startFaultyProxy(target, fault) {
  const counts = {};
  async function serve(request, response) {
    const route = request.url.split('/').at(-1);
    const fate = fault(route, (counts[route] = (counts[route] ?? 0) + 1));
    const body = await buffer(request);
    if (fate === 'stall') return;
    if (typeof fate === 'number') return response.writeHead(fate, { 'content-type': 'text/html' }).end('<p>No.');

    const headers = Object.entries(request.headers).filter(([name]) => /^(flwr-|content-type)/.test(name));
    const answer = await fetch(target + request.url, { method: 'POST', headers, body });
    const content = Buffer.from(await answer.arrayBuffer());
    if (fate === 'lose answer' || (fate === 'lose message' && content.length > 0)) return response.destroy();
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') }).end(content);
  }

  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    counts,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
