// Times training steps or forward passes, instruction by instruction, and leaves the model as it was.

import { wt_timing } from '#core';
import type { Timing } from '../../protocol/reports.js';
import type { ProfileRequest, TrainRequest } from '../../protocol/training.js';
import type { Call } from '../call.js';
import { Optimizer } from '../model/optimizer.js';
import type { Program } from '../model/programs.js';
import { fitInference, fitStep } from '../training/budget.js';
import { Trainer } from '../training/trainer.js';
import type { Core } from '../wasm/core.js';
import { runAll } from './inference.js';

/** Each run gives the milliseconds that its update took. */
type Rehearsal = () => Promise<number>;

function readTimings(core: Core, program: Program): Timing[] {
  const timings = core.readEach(wt_timing, (index) => core.wasm.wt_program_timing(program.pointer, index));
  return Array.from(timings, ({ layer, op, pass, milliseconds, products }) => ({
    layer,
    op,
    pass,
    milliseconds,
    flops: 2 * products,
  }));
}

/** A step changes nothing until its update, which is undone before anything else can run. */
function rehearseSteps(call: Call, request: TrainRequest, program: Program): Rehearsal {
  const { core, network } = call.engine;
  const optimizer = new Optimizer(core, network, request.settings.optimizer.type);
  call.scope.defer(() => optimizer.destroy());
  const { trained, updates } = network;
  const originals = trained.map(({ bytes }) => bytes.slice());
  return async () => {
    const trainer = new Trainer(call, request, { optimizer, program });
    await trainer.pump();
    const start = performance.now();
    trainer.write();
    const milliseconds = performance.now() - start;
    trained.forEach(({ bytes }, index) => bytes.set(originals[index]));
    core.wasm.wt_store_set_updates(network.store, updates);
    return milliseconds;
  };
}

export function profile(call: Call, request: ProfileRequest): Promise<Timing[]> {
  const { core, programs } = call.engine;
  const { graph, training, steps, settings } = request;
  const { batchSize } = settings;
  return call.inTurn(async () => {
    const samples = call.engine.samples(request.samples);
    const program = await programs.forWork(call, { graph, training, batchSize, samples });
    if (training) fitStep(call.engine, settings, program, false);
    else fitInference(call.engine, program);
    const rehearse: Rehearsal = training
      ? rehearseSteps(call, request, program)
      : () => runAll(call, program, { ...request, batchSize }).then(() => 0);
    await rehearse();
    core.wasm.wt_program_start_timing(program.pointer);
    let milliseconds = 0;
    for (let step = 0; step < steps; step++) milliseconds += await rehearse();
    const update: Timing = { layer: '', op: settings.optimizer.type, pass: 'update', milliseconds, flops: 0 };
    return [...readTimings(core, program), ...(training ? [update] : [])];
  });
}
