// Node's module hooks, which resolve `wasmtrain` as if the importer were in another checkout.

let manifestUrl;

export function initialize(url) {
  manifestUrl = url;
}

export function resolve(specifier, context, nextResolve) {
  const isPackage = specifier.split('/')[0] === 'wasmtrain';
  return nextResolve(specifier, isPackage ? { ...context, parentURL: manifestUrl } : context);
}
