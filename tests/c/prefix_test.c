// What samples start with is computed once where their rows must be the same, and only there.
#include "tests/c/support/guarded_run.h"
#include "tests/c/support/model.h"

enum {
  WIDTH = 8,
  WORDS = 10,
  BATCH = 3,
  LENGTH = 9
};

enum {
  TOKENS,
  TARGETS,
  EXTRA
};

// A digit is an id, and a dot is a token without a target.
typedef const char *texts[BATCH];

static const texts CHATS = {"123456789", "123459900", "123451230"};
static const texts ANSWERS = {"......789", "....99...", ".3..1230."};

typedef struct {
  model net;
  int last; // the dense layer before the loss
} decoder;

static int add_embedding(model *net, int ids) {
  return add_binary(net, "embedding", ids, add_operand(net, WEIGHT, (dims){{WORDS, WIDTH}}));
}

// `extra` is the type of a third input that is added to the tokens, or -1.
static decoder decoder_create(const char *attention, const char *dropout, int extra) {
  decoder made = {model_create()};
  model *net = &made.net;
  add_input(net, "tokens", (dims){{WT_UNKNOWN}}, WT_INT32);
  add_input(net, "targets", (dims){{WT_UNKNOWN}}, WT_INT32);
  add_input(net, "extra", extra == WT_FLOAT32 ? (dims){{WT_UNKNOWN, WIDTH}} : (dims){{WT_UNKNOWN}},
            extra == WT_FLOAT32 ? WT_FLOAT32 : WT_INT32);
  int x = add_embedding(net, TOKENS);
  if (extra >= 0) {
    x = add_binary(net, "add", x, extra == WT_INT32 ? add_embedding(net, EXTRA) : EXTRA);
  }
  const inputs from = {3, {add_dense(net, x, WIDTH), add_dense(net, x, WIDTH), add_dense(net, x, WIDTH)}};
  const int attended = add_unary(net, "dropout", dropout, add_op(net, "attention", attention, from));
  const int hidden = add_unary(net, "tanh", "", add_dense(net, add_binary(net, "add", attended, x), WIDTH));
  made.last = add_dense(net, hidden, WIDTH);
  const inputs scored = {3, {made.last, add_operand(net, WEIGHT, (dims){{WORDS, WIDTH}}), TARGETS}};
  add_output(net, add_unary(net, "sum", "", add_op(net, "vocabularyCrossEntropy", "", scored)));
  return made;
}

static void write_ids(int32_t *ids, const texts digits) {
  for (int i = 0; ids && i < BATCH * LENGTH; i++) {
    const char digit = digits[i / LENGTH][i % LENGTH];
    ids[i] = digit == '.' ? -1 : digit - '0';
  }
}

static wt_program *run(const model *net, const texts targets) {
  wt_program *program = wt_program_compile(wt_cpu_backend(), net->graph, true, BATCH, LENGTH, &last_status);
  CHECK(program && wt_program_begin(program, BATCH, LENGTH, (wt_batch_context){.key = 7}, &last_status));
  write_ids(wt_program_input(program, TOKENS), CHATS);
  write_ids(wt_program_input(program, TARGETS), targets);
  if (net->graph->values[EXTRA].tensor.dtype == WT_INT32) {
    write_ids(wt_program_input(program, EXTRA), (texts){"000111111", "000011111", "000001111"});
  } else {
    float *extra = wt_program_input(program, EXTRA);
    for (int i = 0; i < BATCH * LENGTH * WIDTH; i++) {
      extra[i] = sinf((float)i);
    }
  }
  for (int sample = 0; sample < BATCH; sample++) {
    wt_program_seed(program)[sample] = (float)(1 + sample);
  }
  run_guarded(program, TILES_REVERSED);
  return program;
}

static void check(decoder made, const texts targets, int shared_rows) {
  model *net = &made.net;
  wt_program *sharing = run(net, targets);
  CHECK((sharing->fused.values[made.last].fusion.shares_prefix ? sharing->context.prefix : 0) == shared_rows);
  wt_graph_keep_ops_apart(net->graph);
  wt_program *whole = run(net, targets);
  CHECK(same_bits(wt_program_output(sharing, 0), wt_program_output(whole, 0), BATCH * sizeof(float)));
  for (int i = 0; i < net->parameter_count; i++) {
    const wt_parameter *weight = net->parameters[i];
    for (int j = 0; j < wt_elements(&weight->shape); j++) {
      CHECK(is_close(gradient_of(sharing, weight)[j], gradient_of(whole, weight)[j], 1e-5));
    }
  }
  wt_program_destroy(sharing);
  wt_program_destroy(whole);
  model_destroy(net);
}

int main(void) {
  const char *causal = "heads=2 causal=1 rotary=100";

  begin_case("chats share their start, though their targets there differ");
  check(decoder_create(causal, "rate=0", -1), ANSWERS, 5);

  begin_case("a sample's last target ends what is shared");
  check(decoder_create(causal, "rate=0", -1), (texts){"..3......", "......789", "1234....."}, 3);

  begin_case("so do other ids that differ");
  check(decoder_create(causal, "rate=0", WT_INT32), ANSWERS, 3);

  begin_case("an input of numbers may differ anywhere");
  check(decoder_create(causal, "rate=0", WT_FLOAT32), ANSWERS, 0);

  begin_case("attention that is not causal sees the ends");
  check(decoder_create("heads=2", "rate=0", -1), ANSWERS, 0);

  begin_case("each sample has its own dropout");
  check(decoder_create(causal, "rate=0.3", -1), ANSWERS, 0);
  check(decoder_create("heads=2 causal=1 dropout=0.3", "rate=0", -1), ANSWERS, 0);
}
