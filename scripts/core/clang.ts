// Asks clang what a C file declares, and what its constant expressions come to.

import { execFileSync } from 'node:child_process';

/** The part of clang's JSON syntax tree that is read here. */
export interface Declaration {
  id: string;
  kind: string;
  name: string;
  type: { qualType: string };
  value?: string;
  /** The struct or enum that a typedef defines. */
  ownedTagDecl?: { id: string };
  inner?: Declaration[];
}

export function children({ inner = [] }: Declaration, kind: string): Declaration[] {
  return inner.filter((child) => child.kind === kind);
}

export class CFile {
  readonly root: Declaration;

  /** `compiler` is a command with its flags. */
  constructor(
    private readonly compiler: string[],
    private readonly path: string,
  ) {
    this.root = this.#parse('');
  }

  /** The value of each expression, as if it stood at the end of the file. */
  evaluate(expressions: string[]): Map<string, number> {
    const constants = expressions.map((expression, index) => `value_${index} = ${expression}`);
    const probe = this.#parse(`enum probe { ${constants.join()} };`, '-Xclang', '-ast-dump-filter=probe');
    const valueOf = ({ value, inner = [] }: Declaration): number => (value ? Number(value) : valueOf(inner[0]));
    return new Map(
      children(probe, 'EnumConstantDecl').map((constant, index) => [expressions[index], valueOf(constant)]),
    );
  }

  #parse(addition: string, ...flags: string[]): Declaration {
    const [command, ...given] = this.compiler;
    const args = [...given, '-fsyntax-only', '-Xclang', '-ast-dump=json', ...flags, '-x', 'c', '-'];
    const input = `#include "${this.path}"\n${addition}`;
    return JSON.parse(execFileSync(command, args, { input, encoding: 'utf8', maxBuffer: Infinity })) as Declaration;
  }
}
