// Which of a file's nodes to lower, and in what order.

import { describe } from '../../../base/errors.js';
import type { GraphMessage, NodeMessage } from '../messages.js';
import { damaged } from './refusals.js';

/** An optional input or output that is left out has no name. */
const named = (names: string[]): string[] => names.filter(Boolean);

/** Each node after those that it depends on. Files should have them so already, and then the order stays. */
export function sortNodes({ nodes, inputs, initializers }: GraphMessage): NodeMessage[] {
  const given = new Set([...inputs, ...initializers].map(({ name }) => name));
  const makers = new Map<string, NodeMessage>();
  for (const node of nodes) {
    for (const name of named(node.outputs)) {
      if (given.has(name) || makers.has(name)) throw damaged(`defines ${describe(name)} twice`);
      makers.set(name, node);
    }
  }
  const sorted = new Set<NodeMessage>();
  const unseenInputs = new Map<NodeMessage, string[]>();
  for (const root of nodes) {
    for (const path = [root]; path.length > 0;) {
      const node = path[path.length - 1];
      if (!unseenInputs.has(node)) unseenInputs.set(node, named(node.inputs));
      const name = unseenInputs.get(node)?.pop();
      const maker = name === undefined ? undefined : makers.get(name);
      if (name === undefined) sorted.add(path.pop() as NodeMessage);
      else if (!maker && !given.has(name)) throw damaged(`uses ${describe(name)}, which nothing defines`);
      else if (maker && !unseenInputs.has(maker)) path.push(maker);
      else if (maker && !sorted.has(maker)) throw damaged(`has a cycle through ${describe(name)}`);
    }
  }
  return [...sorted];
}

/** The nodes that `outputs` depend on, and the names of all the tensors that they do. */
export function neededFor(outputs: string[], sorted: NodeMessage[]): { nodes: NodeMessage[]; names: Set<string> } {
  const names = new Set(outputs);
  const nodes: NodeMessage[] = [];
  for (const node of [...sorted].reverse()) {
    if (!node.outputs.some((name) => names.has(name))) continue;
    nodes.push(node);
    for (const name of named(node.inputs)) names.add(name);
  }
  return { nodes: nodes.reverse(), names };
}
