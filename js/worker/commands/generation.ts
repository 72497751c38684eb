import { wt_sampling } from '#core';
import { abortable } from '../../base/async.js';
import type { GraphSpec } from '../../graph/spec.js';
import type { GenerateRequest } from '../../protocol/commands.js';
import type { Call } from '../call.js';

export function generate(call: Call, request: GenerateRequest): Promise<void> {
  const { core, network, page } = call.engine;
  const { wasm, status } = core;
  const { prompt, maxNewTokens } = request;
  return call.inTurn(async () => {
    const graph = await network.buildGraphInSlices(call, call.scope, JSON.parse(request.graph) as GraphSpec);
    const ids = call.scope.copy(prompt);
    const seed = request.seed ?? network.seed + request.turn;
    const sampling = call.scope.struct(wt_sampling, { ...request, seed });
    const decoder = call.scope.own(
      wasm.wt_decoder_create(core.backend, graph, ids, prompt.length, maxNewTokens, sampling, call.executor, status),
      wasm.wt_decoder_destroy,
    );
    while ((await call.pump((deadline) => wasm.wt_decoder_advance(decoder, deadline, status))) === 'step') {
      if (!(await abortable(page.ask('token', [wasm.wt_decoder_token(decoder)], call.id), call.signal))) return;
    }
  });
}
