// What lies above a backend reaches tensors only through it: on one whose memory the host cannot address, everything
// gives the bits that it gives on the CPU.
#include "tests/c/support/llama.h"
#include "tests/c/support/remote_backend.h"
#include "tests/c/support/training.h"

enum {
  VOCABULARY = 37,
  PROMPT = 100, // two pieces
  NEW_TOKENS = 8
};

// Gives a hash of its results.
typedef uint64_t (*scenario)(const wt_backend *backend);

static wt_executor *executor;

static training *create(const wt_backend *backend) {
  training *run = classifier_create_on(backend);
  run->options.early_stopping.min_delta = 1e9; // the first epoch stays the best
  return run;
}

static training *started(const wt_backend *backend) {
  training *run = create(backend);
  training_start(run);
  return run;
}

static uint64_t finish(training *run, double deadline) {
  train_to_end(run, deadline);
  const uint64_t trained = fingerprint(run);
  wt_trainer_restore_best(run->trainer);
  const uint64_t restored = fingerprint(run);
  CHECK(restored != trained);
  training_destroy(run);
  return wt_hash(&restored, sizeof restored, trained);
}

// With accumulation, clipping, running statistics, validation and the best weights.
static uint64_t train(const wt_backend *backend) {
  return finish(started(backend), AT_ONCE);
}

static uint64_t train_without_sums(const wt_backend *backend) {
  training *run = create(backend);
  run->optimizer_type = WT_SGD;
  run->optimizer_options.momentum = 0.5;
  run->options.accumulate = 1;
  training_start(run);
  return finish(run, NEVER);
}

static uint64_t save_and_resume(const wt_backend *backend) {
  training *run = started(backend);
  while (run->trainer->progress.step < 4) {
    CHECK(next_event(run, NEVER) != WT_FAILED);
  }
  const checkpoint saved = save_run(run);

  run = started(backend);
  wt_checkpoint_manager *manager = wt_checkpoint_manager_create(&last_status);
  CHECK(wt_trainer_attach(run->trainer, manager, &last_status));
  CHECK(wt_checkpoint_restore(manager, "ckpt-1", saved.files, saved.count, &last_status));
  const uint64_t resumed = finish(run, NEVER);
  wt_checkpoint_manager_destroy(manager);
  CHECK(resumed == train(backend));
  return resumed;
}

// With bfloat16 weights, adapters, attention caches and a constant.
static uint64_t decode(const wt_backend *backend) {
  model net = model_create_on(backend);
  const llama body = add_llama(&net, (llama_shape){2, 24, 4, 2, 19, VOCABULARY, .rank = 2});
  const int half = wt_graph_add_constant(net.graph, &(wt_shape){0}, (float[]){0.5F}, &last_status);
  add_output(&net, add_binary(&net, "mul", add_binary(&net, "dense", body.hidden, body.table), half));

  int32_t text[PROMPT + NEW_TOKENS];
  for (int i = 0; i < PROMPT; i++) {
    text[i] = i * i % VOCABULARY;
  }
  const wt_sampling rules = {.repetition_penalty = 1.2, .temperature = 0.9, .top_p = 1, .seed = 5};
  wt_decoder *decoder = wt_decoder_create(backend, net.graph, text, PROMPT, NEW_TOKENS, &rules, executor, &last_status);
  CHECK(decoder);
  for (int i = PROMPT; i < PROMPT + NEW_TOKENS; i++) {
    CHECK(wt_decoder_advance(decoder, NEVER, &last_status) == WT_STEP);
    text[i] = wt_decoder_token(decoder);
  }
  wt_decoder_destroy(decoder);
  model_destroy(&net);
  return wt_hash(text, sizeof text, 0);
}

static uint64_t thaw_and_merge(const wt_backend *backend) {
  model net = model_create_on(backend);
  add_operand(&net, BFLOAT16, (dims){{5, 7}});
  add_operand(&net, BFLOAT16, (dims){{2, 7}});
  add_operand(&net, WEIGHT, (dims){{5, 2}});
  wt_parameter *weight = net.parameters[0];
  CHECK(wt_parameter_set_rate(net.parameters[1], 1, &last_status));

  wt_merger *merger =
      wt_merger_create(weight, net.parameters[1], net.parameters[2], 1.5, false, executor, &last_status);
  CHECK(merger && wt_merger_advance(merger, NEVER) == WT_WRITE_DUE && wt_merger_advance(merger, NEVER) == WT_DONE);
  const uint64_t hash = wt_hash(wt_parameter_data(weight), wt_parameter_bytes(weight), 0);
  wt_merger_destroy(merger);
  model_destroy(&net);
  return hash;
}

static void check_same_bits(const char *name, scenario run) {
  begin_case("%s", name);
  CHECK(run(&REMOTE_BACKEND) == run(wt_cpu_backend()));
  CHECK(remote_blocks() == 0);
}

static void test_weight_of_another_backend(void) {
  begin_case("a program refuses weights that another backend holds");
  model net = model_create_on(&REMOTE_BACKEND);
  add_output(&net, add_dense(&net, add_input(&net, "x", (dims){{3}}, WT_FLOAT32), 2));
  wt_program *program = wt_program_compile(wt_cpu_backend(), net.graph, false, 1, 1, &last_status);
  CHECK(program && !wt_program_begin(program, 1, 1, (wt_batch_context){0}, &last_status));
  CHECK(failed_with(WT_INVALID_ARGUMENT, "no values"));
  wt_program_destroy(program);
  model_destroy(&net);
}

int main(void) {
  wt_pool *pool = wt_pool_create(1, &last_status);
  executor = wt_executor_create(pool, NULL, NULL, &last_status);
  check_same_bits("training, paused after every tile", train);
  check_same_bits("training, one batch to a step", train_without_sums);
  check_same_bits("a save and a resume", save_and_resume);
  check_same_bits("decoding", decode);
  check_same_bits("a thaw and a merge", thaw_and_merge);
  test_weight_of_another_backend();
  wt_executor_destroy(executor);
  wt_pool_destroy(pool);
}
