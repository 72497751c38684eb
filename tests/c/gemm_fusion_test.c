// Fused graphs against the reference, which runs each op alone.
#include "tests/c/support/graph_check.h"

#include <stdio.h>

// Whether a program of the graph leaves the work of `value` to another op.
static bool is_fused(model *net, int value, int out, bool training) {
  const int loss = add_unary(net, "sum", "", out);
  wt_graph graph = *net->graph;
  graph.outputs = (int[]){loss};
  graph.output_count = 1;
  wt_program *program = wt_program_compile(wt_cpu_backend(), &graph, training, 1, LONGEST_SEQUENCE, &last_status);
  CHECK(program);
  const bool fused = program->plan.graph->values[value].fused_into != WT_NOT_FUSED;
  wt_program_destroy(program);
  return fused;
}

typedef struct {
  int height;
  int width;
  int channels;
  int filters;
  int groups;
  int taps;
  const char *resize; // NULL to leave it out
  const char *pad;
  const char *window;
} chain;

static void check_chain(const chain *test, int batch) {
  model net = model_create();
  const int image = add_operand(&net, SAMPLE, (dims){{test->height, test->width, test->channels * test->groups}});
  const int resized = test->resize ? add_unary(&net, "resize", test->resize, image) : image;
  const int padded = test->pad ? add_unary(&net, "pad", test->pad, resized) : resized;
  const int filters = test->filters * test->groups;
  const int weight = add_operand(&net, WEIGHT, (dims){{filters, test->channels, test->taps, test->taps}});
  const int bias = add_operand(&net, WEIGHT, (dims){{filters}});
  const int out = add_op(&net, "conv2d", test->window, (inputs){3, {padded, weight, bias}});
  const bool is_depthwise = test->groups > 1 && test->channels * test->filters == 1;
  CHECK(is_depthwise || (is_fused(&net, padded, out, true) && (!test->resize || is_fused(&net, resized, out, true))));
  check_graph(&net, out, batch);
  model_destroy(&net);
}

static void check_random_chain(int number) {
  const bool by_winograd = number % 5 == 0;
  const int size[2] = {6 + random_below(5), 6 + random_below(5)};
  const bool resizes = number % 3 != 0;
  char resize[64];
  char pad[64];
  char window[96];
  snprintf(resize, sizeof resize, "size=%d,%d nearest=%d alignCorners=%d", size[0], size[1], random_below(3) == 0,
           random_below(2));
  snprintf(pad, sizeof pad, "padding=%d,%d,%d,%d mode=%d value=%d", random_below(size[0]), random_below(3),
           random_below(3), random_below(size[1]), random_below(3), random_below(2));
  chain test = {
      .height = resizes ? 1 + random_below(14) : size[0],
      .width = resizes ? 1 + random_below(14) : size[1],
      .channels = (by_winograd ? 16 : 1) + random_below(5),
      .filters = (by_winograd ? 16 : 1) + random_below(3),
      .groups = by_winograd ? 1 : 1 + random_below(2),
      .taps = by_winograd ? 3 : 1 + random_below(3),
      .resize = resizes ? resize : NULL,
      .pad = number % 3 != 1 ? pad : NULL,
      .window = window,
  };
  const int most = by_winograd ? 1 : 3;
  snprintf(window, sizeof window, "groups=%d strides=%d,%d dilation=%d,1 padding=%d,0,%d,1", test.groups,
           1 + random_below(most), 1 + random_below(most), by_winograd ? 1 : 1 + random_below(2), random_below(2),
           random_below(3));
  begin_case("chain %d: %s, %s, %s", number, resize, pad, window);
  check_chain(&test, 2);
}

// clang-format off
static const chain LARGE_CHAINS[] = {
    // Several blocks of stored pixels, whose mirror images lie apart from them.
    {50, 60, 1, 2, 1, 2, "size=101,130", "padding=70,3,2,129 mode=1", "strides=2,1"},
    // Several blocks of channels, in a second group.
    {3, 4, 131, 2, 2, 2, "size=5,3", "padding=1,0,0,1 mode=1", "groups=2"},
    // Winograd's zero points: along both axes, along one, in some blocks only, and with quads that straddle pixels.
    {3, 4, 16, 17, 1, 3, "size=6,8 nearest=1", "padding=1,1,1,1 mode=1", ""},
    {3, 5, 17, 16, 1, 3, "size=6,7 nearest=1", NULL, "same=1"},
    {5, 25, 16, 16, 1, 3, "size=8,50 nearest=1", "padding=1,1,1,1 value=1", ""},
    {3, 3, 16, 16, 1, 3, "size=6,6 nearest=1", NULL, ""},
    // Few filters: over several blocks of pixels and of depth, and with the longest reach.
    {9, 20, 60, 3, 1, 5, NULL, "padding=2,2,2,2 mode=1", ""},
    {4, 41, 2, 4, 1, 3, "size=5,70", NULL, "strides=2,1 dilation=1,16 padding=1,0,3,0"},
    // Depthwise, where only zero padding is taken over.
    {4, 5, 1, 1, 5, 3, "size=6,4", "padding=1,2,0,3", "groups=5"},
};
// clang-format on

static void check_second_reader(void) {
  begin_case("a tensor that something else reads");
  model net = model_create();
  const int resized = add_unary(&net, "resize", "size=5,6", add_operand(&net, SAMPLE, (dims){{3, 4, 2}}));
  const int padded = add_unary(&net, "pad", "padding=1,1,1,1 mode=1", resized);
  const int filtered = add_conv(&net, padded, 2, "");
  const int activated = add_unary(&net, "tanh", "", filtered);
  const int out = add_binary(&net, "mul", add_binary(&net, "add", activated, resized), filtered);
  CHECK(is_fused(&net, padded, out, true) && !is_fused(&net, resized, out, true));
  CHECK(!is_fused(&net, activated, out, true));
  check_graph(&net, out, 2);
  model_destroy(&net);
}

static void check_finish(const char *activation, bool is_fused_in_training, int channels, const char *window) {
  begin_case("a frozen norm and %s after a convolution of %d channels, %s", activation, channels, window);
  model net = model_create();
  const int image = add_operand(&net, SAMPLE, (dims){{5, 4, channels}});
  const int weight = add_operand(&net, WEIGHT, (dims){{channels, window[0] == 'm' ? 1 : channels, 3, 3}});
  const int bias = add_operand(&net, WEIGHT, (dims){{channels}});
  const int normed =
      add_batch_norm(&net, add_op(&net, "conv2d", window, (inputs){3, {image, weight, bias}}), FROZEN_STATE);
  const int first = add_unary(&net, activation, "", normed);
  const int second = add_unary(&net, activation, "", add_dense(&net, first, 3));
  const int out = add_unary(&net, "reshape", "shape=-1", second);
  CHECK(is_fused(&net, normed, out, false) && is_fused(&net, first, out, false) && is_fused(&net, second, out, false));
  CHECK(!is_fused(&net, normed, out, true) && is_fused(&net, second, out, true) == is_fused_in_training);
  check_graph(&net, out, 2);
  model_destroy(&net);
}

static void check_relus(void) {
  begin_case("ReLU after group norm, and before max pooling");
  model net = model_create();
  const int normed = add_unary(&net, "groupNorm", "groups=0", add_operand(&net, SAMPLE, (dims){{6, 5, 5}}));
  const int first = add_unary(&net, "relu", "", normed);
  const int second = add_unary(&net, "relu", "", add_conv(&net, first, 6, "same=1"));
  const int out = add_unary(&net, "maxPool2d", "size=2,1 same=1", second);
  CHECK(is_fused(&net, first, out, true) && is_fused(&net, second, out, true));
  wt_graph_keep_ops_apart(net.graph);
  CHECK(!is_fused(&net, first, out, true) && !is_fused(&net, second, out, true));
  net.graph->keeps_ops_apart = false;
  check_graph(&net, out, 2);
  model_destroy(&net);
}

static void check_hard_swish(void) {
  begin_case("hard swish after a batch norm that trains");
  model net = model_create();
  const int normed = add_batch_norm(&net, add_operand(&net, SAMPLE, (dims){{6, 5, 7}}), STATE);
  // Wide enough to reach both bends.
  for (int c = 0; c < 7; c++) {
    values_of(net.parameters[1])[c] = 3;
  }
  const int out = add_unary(&net, "hardSwish", "", normed);
  CHECK(is_fused(&net, out, out, true));
  check_graph(&net, out, 2);
  model_destroy(&net);
}

// An image of open height is probed at a height that the mirror fits.
static void check_wide_mirror(void) {
  begin_case("a mirror wider than the image");
  model net = model_create();
  const int image = add_operand(&net, SAMPLE, (dims){{WT_UNKNOWN, 3, 2}});
  CHECK(try_op(&net, "pad", "padding=0,0,3,0 mode=1", (inputs){1, {image}}) < 0);
  CHECK(failed_with(WT_INVALID_ARGUMENT, "cannot mirror 3 pixels of an image that is 3 wide"));
  add_output(&net, add_conv(&net, add_unary(&net, "pad", "padding=4,0,3,0 mode=2", image), 2, ""));
  CHECK(!wt_program_compile(wt_cpu_backend(), net.graph, false, 1, 3, &last_status));
  CHECK(failed_with(WT_INVALID_ARGUMENT, "cannot mirror 4 pixels of an image that is 3 high"));
  model_destroy(&net);
}

int main(void) {
  for (int number = 0; number < 36; number++) {
    check_random_chain(number);
  }
  for (size_t i = 0; i < sizeof LARGE_CHAINS / sizeof LARGE_CHAINS[0]; i++) {
    begin_case("large chain %zu", i);
    check_chain(&LARGE_CHAINS[i], 1);
  }
  check_second_reader();
  check_finish("relu", true, 3, "same=1");
  check_finish("gelu", false, 17, "same=1");
  check_finish("sigmoid", true, 5, "multiplier=1");
  check_relus();
  check_hard_swish();
  check_wide_mirror();
}
