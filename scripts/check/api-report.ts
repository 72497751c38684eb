// Prints the public API as dist/types/ declares it, without comments and in a fixed order.

import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';
import manifest from '../../package.json' with { type: 'json' };

const TYPES = 'dist/types';
/** Rollup gives each member of a namespace, such as `layers`, a second name. */
const NAMESPACE_ALIAS = /^\w+_d_/;

const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });

function parse(file: string): ts.SourceFile {
  return ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest, true);
}

function listExports(title: string, { statements }: ts.SourceFile | ts.ModuleBlock): string {
  const names = statements
    .filter(ts.isExportDeclaration)
    .flatMap(({ exportClause }) => (exportClause && ts.isNamedExports(exportClause) ? exportClause.elements : []))
    .map(({ name }) => name.text);
  return [title, ...names.sort()].join('\n    ');
}

function nameOf(statement: ts.Statement): string {
  const declaration = ts.isVariableStatement(statement) ? statement.declarationList.declarations[0] : statement;
  return ts.getNameOfDeclaration(declaration as ts.Declaration)?.getText() ?? '';
}

function print(statement: ts.Statement): string {
  return ts.isModuleDeclaration(statement) && statement.flags & ts.NodeFlags.Namespace
    ? listExports(`namespace ${nameOf(statement)}`, statement.body as ts.ModuleBlock)
    : printer.printNode(ts.EmitHint.Unspecified, statement, statement.getSourceFile());
}

const entries = Object.entries<string | { types: string }>(manifest.exports).map(([path, target]) => {
  const name = posix.join(manifest.name, path);
  return typeof target === 'string' ? name : listExports(name, parse(target.types));
});

// The sort is stable, so overloads keep their order.
const declarations = readdirSync(TYPES, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.d.ts'))
  .sort()
  .flatMap((file) => parse(`${TYPES}/${file}`).statements)
  .filter((statement) => !ts.isImportDeclaration(statement) && !ts.isExportDeclaration(statement))
  .filter((statement) => !NAMESPACE_ALIAS.test(nameOf(statement)))
  .sort((a, b) => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b)))
  .map(print);

const heading = 'What each entry point exports, and then every declaration behind that. `make api-report` writes this.';
console.log([heading, ...entries, ...declarations].join('\n\n'));
