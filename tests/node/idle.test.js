import { startScript } from '../support/scripts.js';

test('the threads of an idle model take no processor time', async () => {
  const script = startScript(async (sample, given, say) => {
    const { layers, sequential } = await import('wasmtrain');
    const model = await sequential({ shape: [256] }, [layers.dense({ units: 256 })], { threads: 2 });
    const x = new Float32Array(256 * 256).fill(1);
    await model.fit({ x, y: x }, { loss: 'mse', batchSize: 256, epochs: 3 });

    // The engine may still compile or collect for a while, but a spinning thread would show in every spell.
    let share = Infinity;
    for (let spell = 0; spell < 20 && share >= 0.01; spell++) {
      const before = process.cpuUsage();
      await new Promise((resolve) => setTimeout(resolve, 500));
      const { user, system } = process.cpuUsage(before);
      share = (user + system) / 500_000;
    }
    say(share);
    await model.dispose();
  }, null);
  expect(await script.next()).toBeLessThan(0.01);
  expect(await script.exited).toBe(0);
});
