// The tests that checkpoints never cost work, for Node and for a browser.

import { EPOCH_STEPS, TOTAL_STEPS } from './sample-run.js';
import { topicExamples } from './tiny-encoder.js';

const SEEDED = { seed: 1 };
const bare = (fits) => fits.map((fit) => ({ ...fit, bare: true }));
const bitsOf = (results) => results.map(({ bits }) => bits);
const stepsOf = (results) => results.map(({ resumedFrom, error }) => resumedFrom ?? error);
const endingWith = (fits, ending) => [...fits.slice(0, -1), { ...fits.at(-1), ...ending }];

const rowsOf = (...kinds) =>
  Array.from({ length: 24 }, (_, index) => ({ size: (index * kinds[0].length) % 5, kind: kinds[index % 2] }));

/** `newSite()` has an empty store, and gives `visit(name, ...args)`, which runs one of visits.js and then reloads. */
export function testLostWork(newSite) {
  let visit;
  beforeEach(async () => void (visit = await newSite()));

  describe.each([
    ['A, B without the checkpoint, and A again', [{}, { data: 2, bare: true }, {}]],
    ['five times the same', [{}, {}, {}, {}, {}]],
    ['three different ones', [{}, { data: 2 }, { data: 3 }]],
  ])('fits of %s', (_, fits) => {
    test('all train, and are restored after a reload', async () => {
      const expected = await visit('script', bare(fits), SEEDED);
      expect(await visit('script', fits, SEEDED)).toEqual(expected);
      const again = await visit('script', fits, SEEDED);
      expect(bitsOf(again)).toEqual(bitsOf(expected));
      expect(stepsOf(again)).toEqual(fits.map((fit) => (fit.bare ? 0 : TOTAL_STEPS)));
    });

    test('resume wherever they were cut, with no seed', async () => {
      let earlier = [];
      for (const [place, fit] of fits.entries()) {
        if (fit.bare) continue;
        const results = await visit('script', endingWith(fits.slice(0, place + 1), { cut: true }));
        expect(bitsOf(results).slice(0, earlier.length)).toEqual(bitsOf(earlier));
        if (place > 0) expect(results[earlier.length].resumedFrom).toBeGreaterThanOrEqual(7);
        earlier = results;
      }
      const last = await visit('script', fits);
      expect(bitsOf(last).slice(0, -1)).toEqual(bitsOf(earlier));
      expect([7, 2 * EPOCH_STEPS]).toContain(last.at(-1).resumedFrom);
    });
  });

  test('a script with no seed resumes, though its first fit has no checkpoint', async () => {
    await visit('script', [{ data: 2, bare: true }, { cancelled: true }]);
    expect(stepsOf(await visit('script', [{ data: 3, bare: true }, {}]))).toEqual([0, 'CHECKPOINT_MISMATCH']);
    expect(stepsOf(await visit('script', [{ data: 2, bare: true }, {}]))).toEqual([0, 2 * EPOCH_STEPS]);
  });

  test('a long script keeps its first fit and its latest ones, and repeats the others', async () => {
    const fits = Array(21).fill({ epochs: 3 });
    const first = await visit('script', endingWith(fits, { cancelled: true }));
    const again = await visit('script', fits);
    expect(stepsOf(again)).toEqual([15, 0, 0, ...Array(17).fill(15), 10]);
    expect(bitsOf(again).slice(0, -1)).toEqual(bitsOf(first).slice(0, -1));
  });

  test('the live model carries on after a cancel, more epochs extend its run, and so does the same script', async () => {
    const [expected] = await visit('script', [{ epochs: 6, bare: true }], SEEDED);
    const fits = [{ epochs: 1 }, { cancelled: true }, {}, { epochs: 6, maxSteps: 27 }];
    expect(stepsOf(await visit('script', fits, SEEDED))).toEqual([0, 'AbortError', 10, 20]);
    const again = await visit('script', [{ epochs: 1 }, {}, { epochs: 6 }], SEEDED);
    expect(stepsOf(again)).toEqual([5, 20, 27]);
    expect(again.at(-1).bits).toBe(expected.bits);
  });

  test("a loaded model never gets another's weights", async () => {
    const other = { ...SEEDED, loaded: 2 };
    const expected = await visit('script', bare([{}]), other);
    await visit('script', [{ cancelled: true }], { ...SEEDED, loaded: 3 });
    expect(stepsOf(await visit('script', [{}], other))).toEqual(['CHECKPOINT_MISMATCH']);
    expect(stepsOf(await visit('script', [{}], { ...SEEDED, loaded: 3 }))).toEqual([10]);
    expect(await visit('script', [{}], other)).toEqual(expected);
  });

  test('a finished stream takes new samples as a new run, and is restored for a caller who asks', async () => {
    const both = [{ asks: true }, { first: 16, asks: true }];
    const expected = await visit('streams', bare(both));
    expect(await visit('streams', both)).toEqual(expected);
    expect(await visit('streams', both)).toEqual(expected.map(({ bits }) => ({ bits, resumedFrom: 6 })));
    expect(await visit('streams', [{ first: 24 }])).toEqual(await visit('streams', bare([{ first: 24 }])));
  });

  describe.each([
    ['a head', { tune: 'head' }, topicExamples(12), topicExamples(8, ['city']), {}],
    ['an adapter', { tune: 'lora' }, topicExamples(12), topicExamples(8, ['city', 'pet']), {}],
    ['all layers', { tune: 'all' }, topicExamples(12), topicExamples(8, ['city', 'pet']), {}],
    ['a table', {}, rowsOf('a', 'b'), rowsOf('new', 'b'), { target: 'kind' }],
  ])('the second fit of %s, cancelled, resumes on a new instance', (_, options, first, second, task) => {
    const fits = [first, second].map((examples) => ({ ...options, examples }));
    const cancelled = endingWith(fits, { cancelled: true });

    test('after the first, or alone', async () => {
      const seeded = { ...task, ...SEEDED };
      const [, expected] = await visit('teach', bare(fits), seeded);
      for (const again of [fits, fits.slice(1)]) {
        await visit('remove');
        await visit('teach', cancelled, seeded);
        const results = await visit('teach', again, task);
        expect(stepsOf(results)).not.toContain(0);
        expect(results.at(-1)).toEqual({ ...expected, resumedFrom: expect.any(Number) });
      }
    });

    test('and another call is refused, and leaves no trace', async () => {
      await visit('teach', [{ ...fits[0], bare: true }, cancelled[1]], task);
      const [refused, ...later] = await visit(
        'teach',
        [{ ...fits[0], batchSize: 3 }, { ...fits[0], bare: true }, fits[1]],
        task,
      );
      expect(refused).toMatchObject({ error: 'CHECKPOINT_MISMATCH', labels: [] });
      expect(later[1].resumedFrom).toBeGreaterThan(0);
    });
  });

  test('a finished run is kept until another one has finished', async () => {
    const [finished] = await visit('script', [{}]);
    await visit('script', [{ data: 2, cancelled: true }]);
    expect(await visit('script', [{}])).toEqual([{ ...finished, resumedFrom: TOTAL_STEPS }]);
    expect(stepsOf(await visit('script', [{ data: 2 }]))).toEqual([2 * EPOCH_STEPS]);
    expect(stepsOf(await visit('script', [{}]))).toEqual([0]);
  });

  test('an older export does not replace the run that it finished as', async () => {
    const { finished, imported } = await visit('importOlder');
    expect(await visit('list')).toEqual([imported]);
    expect(imported).toMatchObject({ step: TOTAL_STEPS, finished: true });
    expect(await visit('script', [{}])).toEqual([{ ...finished, resumedFrom: TOTAL_STEPS }]);
  });

  test('a small run is saved within seconds', async () => {
    expect(await visit('trainUntilSaved')).toBeLessThan(20);
    expect((await visit('stopAtOnce')).resumedFrom).toBeGreaterThan(0);
  });

  test('a reload during the feature pass keeps what was computed, until the checkpoint is deleted', async () => {
    const examples = topicExamples(600);
    const whole = await visit('tuneHead', examples, { bare: true });
    const { computed } = await visit('tuneHead', examples, { cut: 1 });
    expect(computed).toBeGreaterThan(0);
    expect(computed).toBeLessThan(whole.computed);
    expect(await visit('list')).toMatchObject([{ name: 'run', step: 0, finished: false }]);
    expect(await visit('tuneHead', examples)).toEqual({ ...whole, computed: whole.computed - computed });
    await visit('remove');
    expect(await visit('list')).toEqual([]);
    expect(await visit('tuneHead', examples)).toEqual(whole);
  });

  test('after NON_FINITE a lower rate works, on the live model and after a reload', async () => {
    const results = await visit('fitLine', [1, 0.02]);
    expect(results.map(({ error }) => error)).toEqual(['NON_FINITE', undefined]);
    expect(results[1].loss).toBeLessThan(0.05);
    expect(await visit('fitLine', [1, 0.02])).toEqual(results);

    await visit('remove');
    await visit('fitLine', [1]);
    expect((await visit('fitLine', [0.02]))[0].loss).toBeLessThan(0.05);
  });

  test('a store whose put hangs holds an abort for 3 seconds', async () => {
    const { warnings, ...outcome } = await visit('abortWithStuckStore');
    expect(outcome).toEqual({ error: 'AbortError', steps: TOTAL_STEPS });
    expect(warnings[0]).toMatch(/was not saved.*no answer in [\d.]+ s/);
    expect(warnings.join()).not.toContain('in 60 s');
  });

  test('an onProgress that rejects fails its call', async () => {
    const outcomes = await visit('rejectProgress', topicExamples(12), rowsOf('a', 'b'));
    const failed = 'no progress';
    expect(outcomes).toEqual({ features: failed, evaluate: failed, table: failed, csv: failed, download: failed });
  });

  test('a model or task that is dropped gives up its workers, but not while a call is running', async () => {
    expect(await visit('drop')).toEqual([TOTAL_STEPS, TOTAL_STEPS]);
  });
}
