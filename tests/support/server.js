// A static server on loopback. `/` is a blank page on which `import('wasmtrain')` loads the built package.
//
//   const server = await startServer({ isolated: true, mounts: { '/photos': folder } });
//   await page.goto(server.url);
//   await server.close();

import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { blankPage } from './blank-page.js';
import { ROOT } from './paths.js';

const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

const CONTENT_TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.jpeg': 'image/jpeg',
  '.jpg': 'image/jpeg',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
  '.webp': 'image/webp',
};

/** The file that `path` names under the first mount that has it, or undefined. */
async function findFile(mounts, path) {
  for (const [prefix, folder] of Object.entries(mounts)) {
    if (!path.startsWith(prefix.replace(/\/?$/, '/'))) continue;
    // Joining to the root first keeps `..` inside the folder.
    const file = join(folder, join('/', path.slice(prefix.length)), path.endsWith('/') ? 'index.html' : '');
    const stats = await stat(file).catch(() => undefined);
    if (stats?.isFile()) return { file, size: stats.size, etag: `"${stats.size}-${stats.mtimeMs}"` };
  }
}

async function respond(mounts, path, response) {
  const found = await findFile(mounts, decodeURIComponent(path));
  if (found) {
    const type = CONTENT_TYPES[extname(found.file)] ?? 'application/octet-stream';
    response.writeHead(200, { 'Content-Type': type, 'Content-Length': found.size, ETag: found.etag });
    if (response.req.method === 'HEAD') return void response.end();
    await pipeline(createReadStream(found.file), response);
  } else if (path === '/') {
    response.writeHead(200, { 'Content-Type': CONTENT_TYPES['.html'] }).end(blankPage);
  } else {
    response.writeHead(404).end();
  }
}

const usedPorts = new Set();

/** A port that came again would bring an earlier site's storage with it. */
async function listenAtNewOrigin(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  if (!usedPorts.has(port)) return void usedPorts.add(port);
  await once(server.close(), 'close');
  await listenAtNewOrigin(server);
}

/**
 * `isolated` sends COOP and COEP. `mounts` maps URL prefixes to folders; an index.html mounted at `/` replaces the
 * blank page. The result's `requests` lists the paths asked for so far.
 */
export async function startServer({ isolated = false, mounts = {}, headers = {} } = {}) {
  const allMounts = { '/dist': join(ROOT, 'dist'), ...mounts };
  const allHeaders = { ...(isolated && ISOLATION_HEADERS), ...headers };
  const requests = [];

  const server = createServer((request, response) => {
    const [path] = request.url.split('?');
    requests.push(path);
    for (const [name, value] of Object.entries(allHeaders)) response.setHeader(name, value);
    respond(allMounts, path, response).catch(() => response.destroy());
  });
  await listenAtNewOrigin(server);

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}
