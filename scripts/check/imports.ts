// Fails if an import or an include points up. Run it from the repository's root.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';

/** A file may use its own folder, and those in lower rows. Folders that share a row know nothing of each other. */
type Rows = string[][];

const C_ROWS: Rows = [
  ['src/binding.c'],
  ['src/train'],
  ['src/checkpoint', 'src/distributed'],
  ['src/graph'],
  ['src/ops'],
  ['src/runtime'],
  ['src/base'],
  ['src/wasmtrain.h'],
  ['kernels_simd'],
];

const TYPESCRIPT_ROWS: Rows = [
  ['web', 'js/node'],
  ['js/engine', 'js/vision', 'js/text', 'js/table', 'js/nntrainer', 'js/onnx', 'js/flower'],
  ['js/index.ts', 'js/tasks'],
  ['js/hub'],
  ['js/model'],
  ['js/layers', 'js/distributed'],
  ['js/checkpoint'],
  ['js/client', 'js/formats'],
  ['js/graph'],
  ['js/core'],
  ['js/host.ts', 'js/protocol.ts'],
  ['js/base'],
];

/** These import the package by its name. */
const APPS = ['demo', 'examples'];
const INSIDES = /^(js|web|src|dist|build)\//;

const INCLUDE = /^\s*#\s*include\s+"(.+)"/gm;
const IMPORT = /^(?:import|export)( type)?\b(?:[^;']*\bfrom)? '(.+)';|\bimport\('(.+?)'\)/gm;

const isIn = (file: string, folder: string): boolean => `${file}/`.startsWith(`${folder}/`);
const isPortable = (file: string): boolean => isIn(file, 'js') && !isIn(file, 'js/node');

function filesIn(folder: string, pattern: RegExp): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (!entry.isDirectory()) return pattern.test(path) ? [path] : [];
    return ['node_modules', 'dist'].includes(entry.name) ? [] : filesIn(path, pattern);
  });
}

/** Why `file` may not use `target`, or undefined if it may. */
function objection(rows: Rows, file: string, target: string): string | undefined {
  const [from, to] = [file, target].map((path) => rows.flat().find((folder) => isIn(path, folder)));
  if (!from || !to) return `${from ? target : file} has no row in scripts/check/imports.ts`;
  const rowOf = (folder: string): number => rows.findIndex((row) => row.includes(folder));
  return from === to || rowOf(from) < rowOf(to) ? undefined : `${from} may not use ${to}`;
}

function objectionToInclude(file: string, name: string): string | undefined {
  const target = posix.normalize(isIn(name, 'kernels_simd') ? name : `src/${name}`);
  return objection(C_ROWS, file, target);
}

function objectionToImport(file: string, name: string, isTypeOnly: boolean): string | undefined {
  const isApp = APPS.some((folder) => isIn(file, folder));
  if (name.startsWith('node:')) return isIn(file, 'js/node') || isApp ? undefined : 'only js/node may use Node';
  if (!name.startsWith('.')) return undefined;
  const target = posix.join(posix.dirname(file), name).replace(/\.js$/, '.ts');
  if (isApp) return INSIDES.test(target) ? "import the package by its name, 'wasmtrain'" : undefined;
  // Types bring no code along, and the page and its worker share theirs.
  if (isTypeOnly && isPortable(target)) return undefined;
  return objection(TYPESCRIPT_ROWS, file, target);
}

function check(folders: string[], files: RegExp, use: RegExp, judge: (file: string, found: string[]) => unknown): void {
  for (const file of folders.flatMap((folder) => filesIn(folder, files))) {
    const source = readFileSync(file, 'utf8');
    for (const found of source.matchAll(use)) {
      const reason = judge(file, found);
      if (!reason) continue;
      console.error('%s:%d: %s.', file, source.slice(0, found.index).split('\n').length, reason);
      process.exitCode = 1;
    }
  }
}

check(['src', 'kernels_simd'], /\.[ch]$/, INCLUDE, (file, [, name]) => objectionToInclude(file, name));
check(['js', 'web', ...APPS], /\.[jt]sx?$/, IMPORT, (file, [, type, name, lazyName]) =>
  objectionToImport(file, name ?? lazyName, type !== undefined),
);
