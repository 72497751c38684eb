// Modules that scripts/bundle/web.ts makes.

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
