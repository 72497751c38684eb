// The part of Papa Parse that is used. Its published types bring in Node's, which js/ must not see.

declare module 'papaparse' {
  interface Result {
    data: string[][];
    errors: { code: 'MissingQuotes' | 'InvalidQuotes'; row: number; index: number }[];
    /** `cursor` is where the last whole row ends. */
    meta: { cursor: number };
  }

  interface Parser {
    parse(input: string, baseIndex: number, ignoreLastRow: boolean): Result;
  }

  const Papa: { Parser: new (config: { delimiter: string; newline: string }) => Parser };
  export default Papa;
}
