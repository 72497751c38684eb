// The C core as JavaScript sees it. src/wasmtrain.h and src/binding.c say what each function does.

export type Pointer = number;
type Flag = boolean | number;

/** What the core calls back. */
export interface Imports {
  cancelled(call: number): void;
  save(callback: number, id: Pointer, content: Pointer): void;
  restore(callback: number, id: Pointer, file: Pointer, size: number): void;
  read(source: number, offset: number, into: Pointer, size: number): void;
  transport(call: number, argument: number): boolean;
  received(ticket: number, key: Pointer, data: Pointer, size: number, failure: Pointer): void;
}

// prettier-ignore
export interface Exports {
  __wasm_call_ctors(): void;
  _emscripten_stack_restore(top: Pointer): void;

  wt_js_status(): Pointer;
  wt_js_allocate(bytes: number, status: Pointer): Pointer;
  wt_js_allocate_spare(bytes: number): Pointer;
  wt_js_heap_end(): Pointer;
  wt_js_free(memory: Pointer): void;
  wt_hash(data: Pointer, size: number, seed: bigint): bigint;

  wt_pool_create(threads: number, status: Pointer): Pointer;
  wt_pool_serve(pool: Pointer, thread: number): void;
  wt_pool_stop(pool: Pointer): void;

  wt_js_begin_call(pool: Pointer, id: number, status: Pointer): Pointer;
  wt_js_end_call(call: Pointer): void;
  wt_js_cancel(call: Pointer): void;
  wt_js_is_cancelled(call: Pointer): number;
  wt_js_executor(call: Pointer): Pointer;

  wt_store_create(seed: number, status: Pointer): Pointer;
  wt_store_updates(store: Pointer): number;
  wt_store_set_updates(store: Pointer, updates: number): void;
  wt_store_seed(store: Pointer): number;
  wt_store_assign(store: Pointer, parameters: Pointer, count: number, status: Pointer): number;

  wt_parameter_create(name: Pointer, shape: Pointer, dtype: number, isState: Flag, status: Pointer): Pointer;
  wt_parameter_destroy(parameter: Pointer): void;
  wt_parameter_allocate(parameter: Pointer, status: Pointer): number;
  wt_parameter_shape(parameter: Pointer): Pointer;
  wt_parameter_dtype(parameter: Pointer): number;
  wt_parameter_data(parameter: Pointer): Pointer;
  wt_parameter_fill(parameter: Pointer, store: Pointer, fill: number, scale: number, first: number, count: number): void;
  wt_parameter_write(parameter: Pointer, first: number, values: Pointer, dtype: number, count: number): void;
  wt_parameter_set_decay(parameter: Pointer, decay: number): void;
  wt_parameter_set_rate(parameter: Pointer, rate: number, status: Pointer): number;

  wt_graph_create(status: Pointer): Pointer;
  wt_graph_destroy(graph: Pointer): void;
  wt_graph_add_input(graph: Pointer, name: Pointer, shape: Pointer, dtype: number, status: Pointer): number;
  wt_graph_add_parameter(graph: Pointer, parameter: Pointer, status: Pointer): number;
  wt_graph_add_constant(graph: Pointer, shape: Pointer, values: Pointer, status: Pointer): number;
  wt_graph_add_node(graph: Pointer, op: Pointer, name: Pointer, inputs: Pointer, count: number, status: Pointer): number;
  wt_graph_set_attribute(graph: Pointer, name: Pointer, values: Pointer, count: number, status: Pointer): number;
  wt_graph_add_output(graph: Pointer, value: number, status: Pointer): number;
  wt_graph_list_fusions(graph: Pointer, training: Flag, hosts: Pointer, status: Pointer): number;
  wt_graph_shape(graph: Pointer, value: number, length: number, status: Pointer): Pointer;

  wt_graph_keep_ops_apart(graph: Pointer): void;
  wt_program_compile(graph: Pointer, training: Flag, batch: number, length: number, status: Pointer): Pointer;
  wt_program_destroy(program: Pointer): void;
  wt_program_bytes(program: Pointer): number;
  wt_program_limit(program: Pointer, piece: number, bytes: number, status: Pointer): number;
  wt_program_unsplittable_layer(program: Pointer): Pointer;
  wt_program_share_arena(program: Pointer, owner: Pointer): void;
  wt_program_reserve(program: Pointer, bytes: number, status: Pointer): number;
  wt_program_output(program: Pointer, output: number): Pointer;
  wt_program_output_shape(program: Pointer, output: number): Pointer;
  wt_program_start_timing(program: Pointer): void;
  wt_program_timing(program: Pointer, index: number): Pointer;

  wt_samples_create(status: Pointer): Pointer;
  wt_samples_destroy(samples: Pointer): void;
  wt_samples_count(samples: Pointer): number;
  wt_samples_length(samples: Pointer, graph: Pointer): number;
  wt_samples_check(samples: Pointer, graph: Pointer, first: number, count: number, status: Pointer): number;
  wt_samples_add_column(
    samples: Pointer, name: Pointer, label: Pointer, dtype: number, padding: number, status: Pointer,
  ): Pointer;
  wt_column_append(column: Pointer, count: number, size: number, status: Pointer): Pointer;
  wt_js_add_images(
    samples: Pointer, name: Pointer, size: number, resizeTo: number, keepEdges: Flag, stretch: Flag, bicubic: Flag,
    augment: Flag, mean: Pointer, std: Pointer, status: Pointer,
  ): Pointer;
  wt_column_photo(images: Pointer, index: number, photo: Pointer): void;
  wt_column_append_photo(images: Pointer, size: number, width: number, status: Pointer): Pointer;
  wt_resizer_create(
    images: Pointer, pixels: Pointer, width: number, height: number, channels: number, executor: Pointer,
    status: Pointer,
  ): Pointer;
  wt_resizer_advance(resizer: Pointer, deadline: number): number;
  wt_resizer_destroy(resizer: Pointer): void;

  wt_js_queue(
    samples: Pointer, graph: Pointer, trainSamples: number, validSamples: number, epochs: number, stepSamples: number,
    status: Pointer,
  ): Pointer;
  wt_queue_destroy(queue: Pointer): void;
  wt_queue_push(queue: Pointer, sample: Pointer, status: Pointer): number;
  wt_queue_close(queue: Pointer): void;

  wt_evaluator_create(
    program: Pointer, store: Pointer, samples: Pointer, batchSize: number, perWeight: Flag, executor: Pointer,
    status: Pointer,
  ): Pointer;
  wt_evaluator_destroy(evaluator: Pointer): void;
  wt_evaluator_advance(evaluator: Pointer, deadline: number, status: Pointer): number;
  wt_evaluator_batch(evaluator: Pointer): Pointer;
  wt_evaluator_metrics(evaluator: Pointer): Pointer;

  wt_js_decoder(
    graph: Pointer, prompt: Pointer, promptLength: number, maxNewTokens: number, repetitionPenalty: number,
    temperature: number, topK: number, topP: number, seed: number, executor: Pointer, status: Pointer,
  ): Pointer;
  wt_decoder_destroy(decoder: Pointer): void;
  wt_decoder_advance(decoder: Pointer, deadline: number, status: Pointer): number;
  wt_decoder_token(decoder: Pointer): number;

  wt_merger_create(
    weight: Pointer, a: Pointer, b: Pointer, scale: number, transposed: Flag, executor: Pointer, status: Pointer,
  ): Pointer;
  wt_merger_destroy(merger: Pointer): void;
  wt_merger_advance(merger: Pointer, deadline: number): number;

  wt_js_server(types: Pointer, count: number, protocol: Pointer, rank: number, size: number, status: Pointer): Pointer;
  wt_server_rendezvous(server: Pointer): Pointer;
  wt_server_start(server: Pointer, status: Pointer): number;
  wt_server_destroy(server: Pointer): void;
  wt_rendezvous_send(rendezvous: Pointer, key: Pointer, data: Pointer, size: number, status: Pointer): number;
  wt_rendezvous_expire(rendezvous: Pointer): number;
  wt_js_serve(rendezvous: Pointer, key: Pointer, ticket: number): void;
  wt_js_abort(rendezvous: Pointer, message: Pointer): void;
  wt_group_create(rendezvous: Pointer, timeout: number, status: Pointer): Pointer;
  wt_group_destroy(group: Pointer): void;
  wt_group_greet(group: Pointer, greeting: Pointer, status: Pointer): number;
  wt_group_greeting(group: Pointer, rank: number): Pointer;
  wt_group_leave(group: Pointer, code: number, reason: Pointer): number;

  wt_optimizer_create(store: Pointer, type: number, status: Pointer): Pointer;
  wt_optimizer_destroy(optimizer: Pointer): void;
  wt_js_configure_optimizer(
    optimizer: Pointer, learningRate: number, weightDecay: number, momentum: number, nesterov: Flag, beta1: number,
    beta2: number, epsilon: number, epsilonHat: Flag, status: Pointer,
  ): number;

  wt_js_train_options(
    totalSteps: number, batchSize: number, accumulate: number, shuffle: Flag, perWeight: Flag, clipNorm: number,
    heldOut: number, validation: Pointer, status: Pointer,
  ): Pointer;
  wt_js_set_class_weights(options: Pointer, labelColumn: Pointer, weights: Pointer, count: number): void;
  wt_js_set_schedule(
    options: Pointer, type: number, warmupSteps: number, finalRatio: number, gamma: number, stepSize: number,
    points: Pointer, pointCount: number,
  ): void;
  wt_js_set_early_stopping(
    options: Pointer, watched: number, onValidation: Flag, patience: number, minDelta: number, restoreBest: Flag,
  ): void;
  wt_js_set_queue(options: Pointer, queue: Pointer): void;
  wt_js_set_group(options: Pointer, group: Pointer): void;

  wt_trainer_create(
    program: Pointer, validationProgram: Pointer, optimizer: Pointer, samples: Pointer, options: Pointer,
    executor: Pointer, status: Pointer,
  ): Pointer;
  wt_trainer_destroy(trainer: Pointer): void;
  wt_trainer_advance(trainer: Pointer, deadline: number, status: Pointer): number;
  wt_trainer_catch_up(trainer: Pointer, status: Pointer): number;
  wt_trainer_report(trainer: Pointer): Pointer;
  wt_trainer_history(trainer: Pointer): Pointer;
  wt_trainer_restore_best(trainer: Pointer): void;
  wt_trainer_attach(trainer: Pointer, manager: Pointer, status: Pointer): number;

  wt_checkpoint_manager_create(status: Pointer): Pointer;
  wt_js_register_save(manager: Pointer, extension: Pointer, callback: number, late: Pointer, status: Pointer): number;
  wt_js_register_restore(manager: Pointer, extension: Pointer, callback: number, status: Pointer): number;
  wt_checkpoint_save(manager: Pointer, prefix: Pointer, status: Pointer): Pointer;
  wt_checkpoint_commit(manager: Pointer, save: Pointer): void;
  wt_js_restore(
    manager: Pointer, prefix: Pointer, extensions: Pointer, sizes: Pointer, count: number, status: Pointer,
  ): number;
  wt_js_read_file(file: Pointer, into: Pointer): void;
  wt_content_reserve(content: Pointer, size: number): Pointer;
  wt_content_finish(content: Pointer, failure: Pointer): void;
  wt_save_poll(save: Pointer, status: Pointer): number;
  wt_save_file(save: Pointer, index: number): Pointer;
  wt_save_next_chunk(save: Pointer): Pointer;
  wt_save_destroy(save: Pointer): void;
}
