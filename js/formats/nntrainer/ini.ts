// Splits an INI file into sections of keys. Case does not count, except in paths.

import { describe, WasmTrainError, type ErrorCode } from '../../base/errors.js';
import type { Parser } from './parsers.js';

interface Entry {
  text: string;
  line: number;
}

/** Remembers which keys were asked for, so that `finish` can refuse the others. */
export class Section {
  readonly name: string;
  readonly #place: (line?: number) => string;
  readonly #entries = new Map<string, Entry>();
  readonly #known = new Set<string>();

  constructor(title: string, file: string, firstLine: number) {
    this.name = title.toLowerCase();
    this.#place = (line = firstLine) => `${file}, line ${line}, section [${title}]`;
  }

  add(key: string, entry: Entry): void {
    const earlier = this.#entries.get(key);
    this.#entries.set(key, entry);
    if (earlier && earlier.text !== entry.text) {
      throw this.error(`${key} has another value on line ${earlier.line}. Keep one of them`, key);
    }
  }

  error(cause: string, key = '', code: ErrorCode = 'BAD_FILE'): WasmTrainError {
    return new WasmTrainError(code, `${this.#place(this.#entries.get(key)?.line)}: ${cause}.`);
  }

  path(key: string): string | undefined {
    this.#known.add(key);
    return this.#entries.get(key)?.text || undefined;
  }

  get<T>(key: string, parser: Parser<T>): T | undefined {
    this.#known.add(key);
    const text = this.#entries.get(key)?.text;
    if (text === undefined) return undefined;
    const value = parser.read(text.replace(/\s/g, '').toLowerCase());
    if (value !== undefined) return value;
    throw this.error(`${key} must be ${parser.expected}, but it is ${describe(text)}`, key, parser.code);
  }

  require<T>(key: string, parser: Parser<T>): T {
    const value = this.get(key, parser);
    if (value === undefined) throw this.error(`it needs the key ${key}`);
    return value;
  }

  ignore(...keys: string[]): void {
    for (const key of keys) this.#known.add(key);
  }

  finish(): void {
    const unknown = [...this.#entries.keys()].find((key) => !this.#known.has(key));
    if (unknown === undefined) return;
    throw this.error(`the key ${describe(unknown)} is unknown. It takes ${[...this.#known].join(', ')}`, unknown);
  }
}

const HEADING = /^\[([^\]]+)\]\s*(?:[#;].*)?$/;
const ASSIGNMENT = /^([^=[]+)=(.*)$/;
const QUOTED = /^(?:"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’)\s*(?:[#;].*)?$/;

/** The lines that are not blank or comments, with those that end in a backslash joined to the next. */
function* linesOf(content: string): Iterable<Entry> {
  const lines = content.split(/\r\n?|\n/);
  for (let index = 0; index < lines.length; index++) {
    const line = index + 1;
    let text = lines[index].trim();
    while (text.endsWith('\\')) text = text.slice(0, -1) + (lines[++index] ?? '').trim();
    if (/^[^#;]/.test(text)) yield { text, line };
  }
}

function valueOf(text: string): string {
  const quoted = QUOTED.exec(text);
  return quoted ? quoted.slice(1).join('') : text.replace(/[#;].*/, '').trim();
}

/** The sections by their names in lower case, in the file's order. */
export function parseIni(content: string, file: string): Map<string, Section> {
  const sections = new Map<string, Section>();
  let section: Section | undefined;
  for (const { text, line } of linesOf(content)) {
    const heading = HEADING.exec(text);
    const assignment = ASSIGNMENT.exec(text);
    if (heading) {
      section = new Section(heading[1].trim(), file, line);
      if (sections.has(section.name)) throw section.error('an earlier section has the same name. Rename one of them');
      sections.set(section.name, section);
    } else if (assignment && section) {
      section.add(assignment[1].trim().toLowerCase(), { text: valueOf(assignment[2].trim()), line });
    } else {
      const cause = section ? 'is neither a [section] nor key = value' : 'comes before the first [section]';
      throw new WasmTrainError(
        'BAD_FILE',
        `${file}, line ${line}: ${describe(text)} ${cause}. A comment starts with #.`,
      );
    }
  }
  return sections;
}
