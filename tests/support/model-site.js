// A server of model files that changes, throttles, cuts and refuses them. It plays the hub, a mirror or a plain folder.
//
// As the hub it follows huggingface_hub's file_download.py: `X-Repo-Commit` names the commit, and weights redirect to
// another origin, whose answer does not. Like the hub's CDN, it fails a preflight for anything but a token.

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

const sha1 = (content) => createHash('sha1').update(content).digest('hex');

/** `validator` is `'etag'`, `'date'` or `'none'`. */
export async function startSite({ isHub = false, validator = 'etag', servesCommits = true } = {}) {
  const commits = new Map();
  const faults = [];
  const site = { requests: [], isDown: false };

  function send(request, response, entry, { files, date }, cutAt) {
    if (files[entry.name] === undefined) return response.writeHead(404).end();
    const whole = Buffer.from(files[entry.name]);
    const tag = { etag: `"${sha1(whole)}"`, date }[validator];
    if (tag) response.setHeader(validator === 'etag' ? 'etag' : 'last-modified', tag);
    const start = entry.range && (entry.ifRange ?? tag) === tag ? Number(/\d+/.exec(entry.range)) : 0;
    if (start > 0) response.setHeader('content-range', `bytes ${start}-${whole.length - 1}/${whole.length}`);
    response.writeHead(start > 0 ? 206 : 200, { 'content-length': whole.length - start });
    if (request.method === 'HEAD') return response.end();
    if (cutAt === undefined) return response.end(whole.subarray(start));
    // A browser drops what a page has not read when the connection breaks, so the client says when to cut.
    response.write(whole.subarray(start, cutAt));
    site.cut = () => response.destroy();
  }

  function respond(request, response, isCdn) {
    if (site.isDown) return request.socket.destroy();
    const { method, url, headers } = request;
    response.setHeader('access-control-allow-origin', '*');
    response.setHeader('access-control-allow-headers', 'authorization');
    response.setHeader('access-control-expose-headers', 'X-Repo-Commit,ETag,Content-Range,Retry-After');
    if (method === 'OPTIONS') return response.writeHead(204).end();

    const [, ref = 'main', name] = /^(?:.*\/resolve\/([^/]+)|\/[^/]+)\/(.*)$/.exec(url);
    const commit = ref === 'main' ? site.commit : ref;
    const published = (ref === 'main' || servesCommits) && commits.get(commit);
    const entry = {
      method,
      ref,
      name,
      isCdn,
      range: headers.range,
      ifRange: headers['if-range'],
      token: headers.authorization,
    };
    site.requests.push({ ...entry, time: performance.now() });
    if (!published) return response.writeHead(404).end();
    if (isHub && !isCdn) {
      response.setHeader('x-repo-commit', commit);
      const isLarge = name.endsWith('.safetensors') && name in published.files;
      if (isLarge)
        return response.writeHead(302, { location: `${cdnUrl}/resolve/${servesCommits ? commit : ref}/${name}` }).end();
    }
    const fault = faults.find((each) => each.name === name && each.times > 0 && (each.method ?? method) === method);
    if (fault) fault.times--;
    fault?.meanwhile?.();
    if (fault?.status) return response.writeHead(fault.status, fault.headers).end();
    send(request, response, entry, published, fault?.cutAt);
  }

  const servers = [false, true].map((isCdn) => createServer((request, response) => respond(request, response, isCdn)));
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const [url, cdnUrl] = servers.map((server) => `http://127.0.0.1:${server.address().port}`);

  return Object.assign(site, {
    url,
    /** Gives the commit. */
    publish(files) {
      site.commit = sha1(String(commits.size));
      commits.set(site.commit, { files, date: new Date(1e12 + commits.size * 1e6).toUTCString() });
      return site.commit;
    },
    /** The next `times` requests for a file get a `status` or stall at `cutAt`. `meanwhile` runs as each is answered. */
    spoil: (name, fault) => void faults.push({ name, times: 1, ...fault }),
    /** The GETs of a file that reached the server that has it. */
    downloadsOf: (name) =>
      site.requests.filter(
        (each) =>
          each.method === 'GET' && each.name === name && each.isCdn === (isHub && name.endsWith('.safetensors')),
      ),
    close() {
      for (const server of servers) server.close().closeAllConnections();
    },
  });
}
