// Generation with caches, against the whole text run at once.
#include "tests/c/support/llama.h"
#include "train/sampler.h"

#include <string.h>

enum {
  VOCABULARY = 37,
  NEW_TOKENS = 12
};

static const wt_sampling GREEDY = {.repetition_penalty = 1, .top_p = 1};
static const wt_sampling RANDOM = {
    .repetition_penalty = 1.2, .temperature = 0.9, .top_k = 30, .top_p = 0.98, .seed = 5};

static wt_executor *executor;
static int cancel_every; // polls, or 0 for never

static bool poll(void *context) {
  static int polls;
  return cancel_every > 0 && ++polls % cancel_every == 0;
}

static model language_model(int layers, int rank, int positions) {
  model net = model_create();
  const llama body = add_llama(&net, (llama_shape){layers, 24, 4, 2, 19, VOCABULARY, positions, rank});
  add_output(&net, add_binary(&net, "dense", body.hidden, body.table));
  return net;
}

static int32_t *random_text(int prompt_length) {
  int32_t *text = zeroed((prompt_length + NEW_TOKENS) * sizeof(int32_t));
  for (int i = 0; i < prompt_length; i++) {
    text[i] = random_below(VOCABULARY);
  }
  return text;
}

static wt_outcome next_token(wt_decoder *decoder, double deadline) {
  wt_outcome outcome = WT_PAUSED;
  while (outcome == WT_PAUSED || outcome == WT_CANCELLED) {
    outcome = wt_decoder_advance(decoder, deadline, &last_status);
  }
  return outcome;
}

static void generate(const model *net, int32_t *text, int prompt_length, const wt_sampling *rules, double deadline) {
  wt_decoder *decoder =
      wt_decoder_create(wt_cpu_backend(), net->graph, text, prompt_length, NEW_TOKENS, rules, executor, &last_status);
  CHECK(decoder);
  for (int i = 0; i < NEW_TOKENS; i++) {
    CHECK(next_token(decoder, deadline) == WT_STEP);
    text[prompt_length + i] = wt_decoder_token(decoder);
  }
  CHECK(next_token(decoder, deadline) == WT_DONE);
  wt_decoder_destroy(decoder);
}

static void check_against_whole(const model *net, const int32_t *text, int prompt_length, const wt_sampling *rules) {
  const int length = prompt_length + NEW_TOKENS - 1;
  wt_program *program = wt_program_compile(wt_cpu_backend(), net->graph, false, 1, length, &last_status);
  CHECK(program && wt_program_begin(program, 1, length, (wt_batch_context){0}, &last_status));
  for (int value = 0; value < net->graph->count; value++) {
    if (net->graph->values[value].kind == WT_VALUE_INPUT) {
      memcpy(wt_program_input(program, value), text, length * sizeof(int32_t));
    }
  }
  CHECK(wt_program_run(program, executor, NEVER) == WT_DONE);
  float *logits = copy_of(wt_program_output(program, 0), length * VOCABULARY * sizeof(float));
  const wt_sampler sampler = {*rules, VOCABULARY, zeroed(VOCABULARY * sizeof(int))};
  for (int i = prompt_length; i <= length; i++) {
    CHECK(text[i] == wt_sampler_choose(&sampler, logits + (i - 1) * VOCABULARY, text, i));
  }
  wt_program_destroy(program);
}

static void test_generation(int layers, int rank, bool is_rotary, int prompt_length) {
  begin_case("%d layers, LoRA rank %d, rotary %d, a prompt of %d", layers, rank, is_rotary, prompt_length);
  model net = language_model(layers, rank, is_rotary ? 0 : prompt_length + NEW_TOKENS - 1);
  int32_t *text = random_text(prompt_length);
  generate(&net, text, prompt_length, &GREEDY, NEVER);
  check_against_whole(&net, text, prompt_length, &GREEDY);

  begin_part("sampling, with pauses and cancels");
  cancel_every = 3;
  generate(&net, text, prompt_length, &RANDOM, AT_ONCE);
  cancel_every = 0;
  check_against_whole(&net, text, prompt_length, &RANDOM);
  CHECK(net.parameters[0]->dtype == (rank > 0 ? WT_BFLOAT16 : WT_FLOAT32));
  model_destroy(&net);
}

// Tokens would hide a small error, so this drives the caches as a decoder does, and looks at every logit.
static void test_cached_logits(bool is_rotary) {
  begin_case("a text run in pieces has the bits of the whole, rotary %d", is_rotary);
  enum {
    LENGTH = 90
  };
  static const int PIECES[] = {LENGTH, 1, 1, 2, 5, 1, 76, 1, 3}; // the first is the whole, without caches
  model net = language_model(2, 2, is_rotary ? 0 : LENGTH);
  const int32_t *text = random_text(LENGTH);
  wt_program *program = wt_program_compile(wt_cpu_backend(), net.graph, false, 1, LENGTH, &last_status);
  wt_memory **caches = (wt_memory **)zeroed(net.graph->count * sizeof(wt_memory *));
  int ids = 0;
  for (int value = 0; value < net.graph->count; value++) {
    const int width = program->plan.calls[value].sequence.cached_width;
    caches[value] = width > 0 ? (wt_memory *)poisoned_floats(LENGTH * width) : NULL;
    ids = net.graph->values[value].kind == WT_VALUE_INPUT ? value : ids;
  }
  const float *whole = NULL;
  int position = 0;
  for (size_t i = 0; i < sizeof PIECES / sizeof PIECES[0]; i++) {
    const wt_batch_context context = {.position = position, .caches = whole ? caches : NULL};
    CHECK(wt_program_begin(program, 1, PIECES[i], context, &last_status));
    memcpy(wt_program_input(program, ids), text + position, PIECES[i] * sizeof(int32_t));
    CHECK(wt_program_run(program, executor, NEVER) == WT_DONE);
    const size_t bytes = PIECES[i] * VOCABULARY * sizeof(float);
    whole = whole ? whole : copy_of(wt_program_output(program, 0), bytes);
    CHECK(same_bits(wt_program_output(program, 0), whole + position * VOCABULARY, bytes));
    position = (position + PIECES[i]) % LENGTH;
  }
  wt_program_destroy(program);
  model_destroy(&net);
}

static bool refuses(const model *net, int32_t token, int prompt_length, int new_tokens, const char *words) {
  const int32_t prompt[] = {1, token};
  return !wt_decoder_create(wt_cpu_backend(), net->graph, prompt, prompt_length, new_tokens, &GREEDY, executor,
                            &last_status) &&
         failed_with(WT_INVALID_ARGUMENT, words);
}

static void test_bad_requests(void) {
  begin_case("bad requests");
  model net = language_model(1, 0, 10);
  CHECK(refuses(&net, 1, 0, 1, "at least one token"));
  CHECK(refuses(&net, 1, 2, -1, "maxNewTokens") && refuses(&net, 1, 2, INT32_MAX, "maxNewTokens"));
  CHECK(refuses(&net, VOCABULARY, 2, 1, "Token 1 of the prompt is 37") && refuses(&net, -1, 2, 1, "is -1"));
  CHECK(refuses(&net, 1, 2, 10, "has 10 positions, too few for a prompt of 2 tokens and 10 new ones"));

  wt_decoder *decoder =
      wt_decoder_create(wt_cpu_backend(), net.graph, (int32_t[]){1}, 1, 0, &GREEDY, executor, &last_status);
  CHECK(decoder && next_token(decoder, NEVER) == WT_DONE);
  wt_decoder_destroy(decoder);

  *values_of(net.parameters[0]) = NAN;
  decoder = wt_decoder_create(wt_cpu_backend(), net.graph, (int32_t[]){1}, 1, 3, &GREEDY, executor, &last_status);
  for (int attempt = 0; attempt < 2; attempt++) {
    CHECK(next_token(decoder, NEVER) == WT_FAILED && failed_with(WT_NON_FINITE, "logits"));
  }
  wt_decoder_destroy(decoder);
  model_destroy(&net);
}

// Attends to what `op` makes of embeddings of width 2.
static void check_unfit(const char *op, const char *op_settings, const char *settings, const char *words) {
  begin_case("%s %s before attention %s", op, op_settings, settings);
  model net = model_create();
  const int ids = add_operand(&net, IDS, (dims){{WT_UNKNOWN}});
  const int embedded = add_binary(&net, "embedding", ids, add_operand(&net, WEIGHT, (dims){{5, 2}}));
  const int x = add_unary(&net, op, op_settings, embedded);
  add_output(&net, add_op(&net, "attention", settings, (inputs){3, {x, x, x}}));
  CHECK(refuses(&net, 1, 2, 3, words));
  model_destroy(&net);
}

static void test_second_input(void) {
  begin_case("a model with a second input");
  model net = model_create();
  add_output(&net, add_token_loss(&net, add_llama(&net, (llama_shape){0, 4, .vocabulary = 5})));
  CHECK(refuses(&net, 1, 2, 3, "takes \"targets\""));
  model_destroy(&net);
}

int main(void) {
  wt_pool *pool = wt_pool_create(1, &last_status);
  executor = wt_executor_create(pool, poll, NULL, &last_status);
  // All but the prompt's last token run in pieces of 96.
  static const int PROMPTS[] = {1, 2, 3, 96, 97, 98, 200};
  for (size_t i = 0; i < sizeof PROMPTS / sizeof PROMPTS[0]; i++) {
    test_generation(2, 2, true, PROMPTS[i]);
    test_generation(1, 0, false, PROMPTS[i]);
  }
  test_generation(0, 0, false, 5);
  test_cached_logits(true);
  test_cached_logits(false);
  test_bad_requests();
  check_unfit("relu", "", "", "must be causal");
  check_unfit("reshape", "shape=-1,1", "causal=1", "one row for each token");
  check_unfit("permute", "axes=1,0", "causal=1", "one row for each token");
  check_unfit("mean", "axes=0 keep=1", "causal=1", "one row for each token");
  test_second_input();
  wt_executor_destroy(executor);
  wt_pool_destroy(pool);
}
