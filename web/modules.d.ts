// What scripts/bundle/web.ts provides.

/** Is the same in all the files of one build of the package. */
declare const BUILD_STAMP: string;

declare module 'worker-source:*' {
  const source: string;
  export default source;
}

declare module 'wasm-base64:*' {
  const base64: string;
  export default base64;
}

declare module '*.css' {
  const text: string;
  export default text;
}
