test('importing wasmtrain/ui on a server is harmless', async () => {
  expect(Object.keys(await import('wasmtrain/ui'))).toEqual([]);
  expect(globalThis.customElements).toBeUndefined();
});
