import { tuneOnIntents } from '../support/banking77.js';

test("MiniLM learns BANKING77 with tune: 'head' and default options", async () => {
  expect((await tuneOnIntents()).accuracy).toBeGreaterThanOrEqual(0.87);
});
