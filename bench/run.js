// Runs the modules of bench/speed/ or bench/accuracy/, one at a time, and prints their figures.
//
//   node bench/run.js speed cancel     only the modules with "cancel" in their name
//
// A module's default export gives [{ name, value, target }]. A target is printed beside its figure, for people to read.
// It may instead yield Markdown, which is printed as it comes.

import { readdirSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';

const [kind, ...parts] = process.argv.slice(2);
const folder = new URL(`${kind}/`, import.meta.url);
const files = readdirSync(folder).filter(
  (file) => file.endsWith('.js') && (parts.length === 0 || parts.some((part) => file.includes(part))),
);
if (files.length === 0) throw new Error(`Nothing in bench/${kind}/ has "${parts.join('" or "')}" in its name.`);

const show = (value) => (typeof value === 'number' ? String(Number(value.toPrecision(4))) : value);
const lineOf = ({ name, value, target }) =>
  `  ${name}: ${show(value)}${target === undefined ? '' : `  (target: ${show(target)})`}`;

console.log(`${cpus()[0].model}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}`);
for (const file of files) {
  console.log(`\n${file.replace('.js', '')}`);
  const { default: measure } = await import(new URL(file, folder));
  for await (const item of await measure()) console.log(typeof item === 'string' ? `\n${item}` : lineOf(item));
}
