// A message's content travels as a tree of objects. Each is "<class> <ids of children> <length>", a zero byte and a
// body, and its id is the SHA-256 of all that.

import { decodeText, encodeText, joinBytes } from '../base/bytes.js';
import { encodeMessage, type Draft } from '../formats/protobuf.js';
import { OBJECT_TREE } from './schemas.js';

export interface FlowerObject {
  id: string;
  /** The name of its class in Flower. */
  kind: string;
  /** No two have the same id. */
  children: FlowerObject[];
  /** The header and the body. */
  content: Uint8Array;
  body: Uint8Array;
}

async function idOf(content: Uint8Array): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', content as Uint8Array<ArrayBuffer>));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export async function makeObject(kind: string, body: Uint8Array, parts: FlowerObject[] = []): Promise<FlowerObject> {
  const byId = new Map(parts.map((part) => [part.id, part]));
  const header = encodeText(`${kind} ${[...byId.keys()].join()} ${body.length}\0`);
  const content = joinBytes([header, body]);
  return {
    id: await idOf(content),
    kind,
    children: [...byId.values()],
    content,
    body: content.subarray(header.length),
  };
}

/** Fetches an object and all below it, each once. */
export async function pullTree(rootId: string, pull: (id: string) => Promise<Uint8Array>): Promise<FlowerObject> {
  const known = new Map<string, FlowerObject>();
  async function visit(id: string): Promise<FlowerObject> {
    const content = await pull(id);
    // Among other things, this rules out an object that contains itself.
    if ((await idOf(content)) !== id) throw new Error(`the object ${id} does not match its hash`);
    const headerLength = content.indexOf(0);
    const [kind, childIds] = decodeText(content.subarray(0, headerLength)).split(' ');
    const children: FlowerObject[] = [];
    for (const child of childIds ? childIds.split(',') : []) children.push(known.get(child) ?? (await visit(child)));
    const object = { id, kind, children, content, body: content.subarray(headerLength + 1) };
    known.set(id, object);
    return object;
  }
  return visit(rootId);
}

export function flatten(root: FlowerObject): FlowerObject[] {
  return [...root.children.flatMap(flatten), root];
}

export function treeOf({ id, children }: FlowerObject): Draft<typeof OBJECT_TREE> {
  return { objectId: id, children: children.map((child) => encodeMessage(OBJECT_TREE, treeOf(child))) };
}
