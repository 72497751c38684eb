// A SuperLink sends no CORS headers, so a page reaches it through its own origin. This is middleware for Express,
// Connect or Vite.

import { request, type IncomingMessage, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';

/** The same port serves the Control API, which runs any code that it is sent. Nothing else may get through. */
const FLEET_ROUTE = /^\/v1\/fleet\/[a-z-]+$/;

/** The site's cookies are not the SuperLink's business. */
const PASSED_HEADER = /^(content-(type|length)$|flwr-)/;

export function fleetProxy(superLink: string) {
  return (incoming: IncomingMessage, outgoing: ServerResponse, next: () => void): void => {
    const { method, url = '' } = incoming;
    if (method !== 'POST' || !FLEET_ROUTE.test(url)) return next();

    const headers = Object.fromEntries(Object.entries(incoming.headers).filter(([name]) => PASSED_HEADER.test(name)));
    const forwarded = request(new URL(url, superLink), { method, headers }, (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers);
      pipeline(answer, outgoing, () => {});
    });
    // The node tries again after a 502.
    forwarded.on('error', () => (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end()));
    outgoing.on('close', () => outgoing.writableFinished || forwarded.destroy());
    incoming.pipe(forwarded);
  };
}
