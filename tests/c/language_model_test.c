// Whole language models: their gradients, what counts in their loss, and the memory that they train in.
#include "tests/c/support/graph_check.h"
#include "tests/c/support/llama.h"
#include "tests/c/support/training.h"

static const llama_shape TINY = {.layers = 2, .width = 8, .heads = 2, .key_heads = 1, .inner = 9, .vocabulary = 11};

// The table's gradient matches only if it is the sum of the embedding's and the loss's.
static void test_gradients(int rank, int positions) {
  begin_case("a model with tied embeddings, LoRA rank %d, %d positions", rank, positions);
  model net = model_create();
  llama_shape shape = TINY;
  shape.rank = rank;
  shape.positions = positions;
  const llama body = add_llama(&net, shape);
  check_graph(&net, add_token_loss(&net, body), 2);
  CHECK(net.graph->values[body.table].parameter->dtype == (rank > 0 ? WT_BFLOAT16 : WT_FLOAT32));
  model_destroy(&net);
}

static void test_too_few_positions(void) {
  begin_case("a sequence longer than the table of positions");
  model net = model_create();
  llama_shape shape = TINY;
  shape.positions = 4;
  add_output(&net, add_llama(&net, shape).hidden);
  CHECK(!wt_program_compile(wt_cpu_backend(), net.graph, false, 1, 5, &last_status));
  CHECK(failed_with(WT_INVALID_ARGUMENT, "has 4 positions, too few for a sequence of 5"));
  model_destroy(&net);
}

enum {
  LONGEST_TEXT = 40
};

// Text number i counts upwards from i. Its first half is a prompt, whose tokens do not count, and one is all prompt.
static void add_texts(wt_samples *samples, int count, int padding_id) {
  wt_column *ids = wt_samples_add_column(samples, "ids", "ids", WT_INT32, padding_id, &last_status);
  wt_column *targets = wt_samples_add_column(samples, "targets", "targets", WT_INT32, -1, &last_status);
  wt_column *counts = wt_samples_add_column(samples, WT_WEIGHT_COLUMN, "counts", WT_FLOAT32, 0, &last_status);
  for (int text = 0; text < count; text++) {
    const int length = 1 + text * 17 % LONGEST_TEXT;
    const int prompt = text == 2 ? length : length / 2;
    int32_t *id = wt_column_append(ids, 1, length, &last_status);
    int32_t *target = wt_column_append(targets, 1, length, &last_status);
    *(float *)wt_column_append(counts, 1, 1, &last_status) = (float)(length - prompt);
    for (int i = 0; i < length; i++) {
      id[i] = (text + i) % TINY.vocabulary;
      target[i] = i < prompt ? -1 : (id[i] + 1) % TINY.vocabulary;
    }
  }
}

// The last output is the logits.
static training *text_run_create(int texts, int padding_id, int batch_size) {
  training *run = training_create();
  const llama body = add_llama(&run->net, TINY);
  add_output(&run->net, add_token_loss(&run->net, body));
  add_output(&run->net, add_binary(&run->net, "dense", body.hidden, body.table));
  add_texts(run->samples, texts, padding_id);
  CHECK(wt_samples_check(run->samples, run->net.graph, 0, texts, &last_status));
  run->options.batch_size = batch_size;
  run->options.per_weight = true;
  return run;
}

// From the logits of one text at a time, which has no padding.
static double mean_token_loss(const training *run) {
  wt_program *program = run->validation_program;
  wt_evaluator *evaluator =
      wt_evaluator_create(program, run->net.store, run->samples, 1, true, run->executor, &last_status);
  double sum = 0;
  int count = 0;
  while (wt_evaluator_advance(evaluator, NEVER, &last_status) == WT_STEP) {
    const wt_record targets = wt_samples_column(run->samples, "targets")->records[*wt_evaluator_batch(evaluator)];
    for (int i = 0; i < targets.size; i++) {
      const float *logits = wt_program_output(program, 1) + i * TINY.vocabulary;
      const int target = ((const int32_t *)targets.data)[i];
      double total = 0;
      for (int word = 0; word < TINY.vocabulary; word++) {
        total += exp((double)logits[word]);
      }
      sum += target < 0 ? 0 : log(total) - logits[target];
      count += target >= 0;
    }
  }
  wt_evaluator_destroy(evaluator);
  return sum / count;
}

static void test_padding_and_prompts_do_not_count(void) {
  begin_case("a padded batch trains as its texts do one by one, on the mean over the tokens that count");
  training *alone = text_run_create(6, 0, 1);
  alone->options.accumulate = 6;
  training *padded = text_run_create(6, 0, 6);
  training *padded_otherwise = text_run_create(6, 7, 6);
  training *runs[] = {alone, padded, padded_otherwise};
  for (int i = 0; i < 3; i++) {
    training_start(runs[i]);
    const double expected = mean_token_loss(runs[i]);
    train_to_end(runs[i], NEVER);
    CHECK(is_close(wt_trainer_report(runs[i]->trainer)->loss, expected, 1e-6));
    CHECK(mean_token_loss(runs[i]) < expected);
  }
  for (int p = 0; p < alone->net.parameter_count; p++) {
    const wt_parameter *weight = padded->net.parameters[p];
    CHECK(same_bits(values_of(weight), values_of(padded_otherwise->net.parameters[p]), wt_parameter_bytes(weight)));
    for (int i = 0; i < wt_elements(&weight->shape); i++) {
      CHECK(is_close(values_of(weight)[i], values_of(alone->net.parameters[p])[i], 1e-7));
    }
  }
  for (int i = 0; i < 3; i++) {
    training_destroy(runs[i]);
  }
}

static void test_buckets(void) {
  begin_case("batches are bucketed by length, and the model learns to count");
  enum {
    TEXTS = 4 * LONGEST_TEXT,
    BATCH = 4,
    TOKENS = TEXTS * (LONGEST_TEXT + 1) / 2
  };
  training *run = text_run_create(TEXTS, 0, BATCH);
  run->optimizer_type = WT_ADAM;
  run->optimizer_options.learning_rate = 0.05;
  run->options.shuffle = true;
  run->options.total_steps = TEXTS / BATCH;
  training_start(run);
  int with_padding = 0;
  while (next_event(run, NEVER) == WT_STEP) {
    with_padding += BATCH * run->program->extent.length;
  }
  // Batches drawn at random would hold 1.6 times as many.
  CHECK(with_padding >= TOKENS && with_padding < 1.1 * TOKENS);
  CHECK(mean_token_loss(run) < 0.5);
  training_destroy(run);
}

static void test_interruptions(void) {
  begin_case("pauses and cancels, also between the rounds of an op, leave the bits as they are");
  uint64_t fingerprints[2];
  for (int interrupted = 0; interrupted < 2; interrupted++) {
    training *run = training_create();
    llama_shape shape = TINY;
    shape.vocabulary = 1200;
    add_output(&run->net, add_token_loss(&run->net, add_llama(&run->net, shape)));
    add_texts(run->samples, 2, 0);
    run->options = (wt_train_options){.total_steps = 2, .batch_size = 2, .accumulate = 1, .per_weight = true};
    training_start(run);
    wt_outcome outcome = WT_STEP;
    int cancels = 0;
    while (outcome != WT_DONE) {
      run->cancel_at = interrupted ? run->polls + 1 + 7 * cancels : 0;
      outcome = next_event(run, interrupted ? AT_ONCE : NEVER);
      CHECK(outcome != WT_FAILED);
      cancels += outcome == WT_CANCELLED;
    }
    CHECK((cancels > 10) == interrupted);
    fingerprints[interrupted] = fingerprint(run);
    training_destroy(run);
  }
  CHECK(fingerprints[0] == fingerprints[1]);
}

// Planning needs only the weights' shapes, so these get no values.
static wt_parameter *empty_weights[512];
static int empty_weight_count;

static int add_empty_weight(model *net, operand_role role, dims sizes) {
  const wt_shape shape = shape_of(sizes);
  wt_parameter *weight =
      wt_parameter_create("weight", &shape, role == BFLOAT16 ? WT_BFLOAT16 : WT_FLOAT32, false, &last_status);
  CHECK(weight && empty_weight_count < 512 && wt_parameter_set_rate(weight, role == WEIGHT, &last_status));
  empty_weights[empty_weight_count++] = weight;
  return wt_graph_add_parameter(net->graph, weight, &last_status);
}

static double program_bytes(const model *net, bool for_training, int length) {
  wt_program *program = wt_program_compile(wt_cpu_backend(), net->graph, for_training, 1, length, &last_status);
  CHECK(program);
  const double bytes = wt_program_bytes(program);
  wt_program_destroy(program);
  return bytes;
}

static void test_memory(void) {
  begin_case("LoRA on a model of SmolLM2-135M's shape, at length 256, fits in 500 MB");
  model net = model_create();
  const llama_shape shape = {30, 576, 9, 3, 1536, 49152, .rank = 8, .add_weight = add_empty_weight};
  add_output(&net, add_token_loss(&net, add_llama(&net, shape)));
  const double training_bytes = program_bytes(&net, true, 256);
  // A shorter batch that needed more would have to take a second arena.
  for (int shorter = 1; shorter < 256; shorter *= 2) {
    CHECK(program_bytes(&net, true, 256 - shorter) <= training_bytes);
  }
  const double validation_bytes = program_bytes(&net, false, 256);
  double weight_bytes = 0;
  double moment_bytes = 0;
  for (int i = 0; i < empty_weight_count; i++) {
    const double bytes = (double)wt_parameter_bytes(empty_weights[i]);
    weight_bytes += bytes;
    moment_bytes += wt_parameter_is_trainable(empty_weights[i]) ? 2 * bytes : 0;
    wt_parameter_destroy(empty_weights[i]);
  }
  CHECK(is_close(weight_bytes, 271e6, 1e6));
  CHECK(weight_bytes + moment_bytes + training_bytes + validation_bytes < 500e6);
  model_destroy(&net);
}

int main(void) {
  test_gradients(0, 0);
  test_gradients(2, 0);
  test_gradients(0, LONGEST_SEQUENCE);
  test_too_few_positions();
  test_padding_and_prompts_do_not_count();
  test_buckets();
  test_interruptions();
  test_memory();
}
