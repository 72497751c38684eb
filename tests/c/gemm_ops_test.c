// The ops that stand on the matrix product, at the edges of their tiles and over every kind of window.
#include "tests/c/support/graph_check.h"

#include <stdio.h>

// clang-format off
static const op_case CASES[] = {
    // More columns than one packing, and more depth than one block.
    {"dense", "", {{SAMPLE, {{3, 290}}}, {WEIGHT, {{131, 290}}}, {WEIGHT, {{131}}}}, {{3, 131}}},
    {"dense", "transposed=1", {{SAMPLE, {{290}}}, {BFLOAT16, {{290, 131}}}}, {{131}}},
    // Several tiles down, and a bias gradient that is split.
    {"dense", "", {{SAMPLE, {{5500, 2}}}, {WEIGHT, {{3, 2}}}, {WEIGHT, {{3}}}}, {{5500, 3}}},
    {"matMul", "", {{SAMPLE, {{2, 7, 5}}}, {SAMPLE, {{2, 5, 131}}}}, {{2, 7, 131}}},

    // The layers of ResNet and MobileNet.
    {"conv2d", "strides=2,2 padding=3,3,3,3", {{SAMPLE, {{12, 11, 3}}}, {WEIGHT, {{9, 3, 7, 7}}}}, {{6, 6, 9}}},
    {"conv2d", "strides=2,2 padding=1,1,1,1", {{SAMPLE, {{8, 7, 9}}}, {WEIGHT, {{17, 9, 3, 3}}}}, {{4, 4, 17}}},
    {"conv2d", "strides=2,2", {{SAMPLE, {{6, 7, 9}}}, {WEIGHT, {{8, 9, 1, 1}}}}, {{3, 4, 8}}},
    {"conv2d", "", {{SAMPLE, {{6, 7, 9}}}, {WEIGHT, {{7, 9, 1, 1}}}, {WEIGHT, {{7}}}}, {{6, 7, 7}}},
    {"conv2d", "groups=9 strides=2,2 padding=2,2,2,2", {{SAMPLE, {{7, 8, 9}}}, {WEIGHT, {{9, 1, 5, 5}}}}, {{4, 4, 9}}},
    {"conv2d", "multiplier=2 same=1", {{SAMPLE, {{4, 5, 3}}}, {WEIGHT, {{6, 1, 3, 3}}}, {WEIGHT, {{6}}}}, {{4, 5, 6}}},

    // Winograd: odd sides and widths; several blocks of depth, of columns and of quads.
    {"conv2d", "padding=0,2,3,0", {{SAMPLE, {{5, 4, 17}}}, {WEIGHT, {{19, 17, 3, 3}}}, {WEIGHT, {{19}}}}, {{5, 5, 19}}},
    {"conv2d", "same=1", {{SAMPLE, {{4, 4, 290}}}, {WEIGHT, {{16, 290, 3, 3}}}}, {{4, 4, 16}}},
    {"conv2d", "same=1", {{SAMPLE, {{4, 5, 16}}}, {WEIGHT, {{291, 16, 3, 3}}}, {WEIGHT, {{291}}}}, {{4, 5, 291}}},
    {"conv2d", "same=1", {{SAMPLE, {{11, 10, 16}}}, {WEIGHT, {{16, 16, 3, 3}}}}, {{11, 10, 16}}},

    // Transposed: as TensorFlow pads it, dilated, and by Winograd.
    {"conv2dTranspose", "strides=2,3 same=1", {{SAMPLE, {{3, 2, 5}}}, {WEIGHT, {{5, 9, 3, 2}}}}, {{6, 6, 9}}},
    {"conv2dTranspose", "dilation=2,1", {{SAMPLE, {{3, 2, 2}}}, {WEIGHT, {{2, 3, 2, 4}}}}, {{5, 5, 3}}},
    {"conv2dTranspose", "", {{SAMPLE, {{4, 5, 16}}}, {WEIGHT, {{16, 17, 3, 3}}}, {WEIGHT, {{17}}}}, {{6, 7, 17}}},

    // Several blocks of depth, forwards and backwards.
    {"conv2d", "same=1", {{SAMPLE, {{3, 4, 33}}}, {WEIGHT, {{35, 33, 3, 3}}}}, {{3, 4, 35}}},
    // Several tiles across the filters, and across the channels.
    {"conv2d", "groups=2", {{SAMPLE, {{2, 3, 4}}}, {WEIGHT, {{522, 2, 2, 2}}}, {WEIGHT, {{522}}}}, {{1, 2, 522}}},
    {"conv2d", "strides=2,1", {{SAMPLE, {{3, 3, 261}}}, {WEIGHT, {{3, 261, 2, 2}}}}, {{1, 2, 3}}},
    // Several tiles of pixels, and a weight gradient that is split.
    {"conv2d", "same=1", {{SAMPLE, {{75, 74, 1}}}, {WEIGHT, {{2, 1, 2, 2}}}, {WEIGHT, {{2}}}}, {{75, 74, 2}}},
    {"conv2d", "groups=2 strides=1,2", {{SAMPLE, {{53, 105, 2}}}, {WEIGHT, {{4, 1, 1, 1}}}}, {{53, 53, 4}}},
    {"conv2d", "multiplier=1 same=1", {{SAMPLE, {{28, 27, 5}}}, {WEIGHT, {{5, 1, 7, 7}}}, {WEIGHT, {{5}}}},
     {{28, 27, 5}}},
    // Depthwise: several runs of channels, blocks and tiles; and a kernel too large to list its taps.
    {"conv2d", "multiplier=1 strides=2,2 same=1", {{SAMPLE, {{9, 8, 71}}}, {WEIGHT, {{71, 1, 3, 3}}}}, {{5, 4, 71}}},
    {"conv2d", "multiplier=1 same=1", {{SAMPLE, {{37, 30, 2}}}, {WEIGHT, {{2, 1, 3, 3}}}}, {{37, 30, 2}}},
    {"conv2d", "multiplier=1", {{SAMPLE, {{33, 32, 2}}}, {WEIGHT, {{2, 1, 32, 31}}}}, {{2, 2, 2}}},
    // One tap: a weight gradient of several tiles each way, and one that is split.
    {"conv2d", "", {{SAMPLE, {{2, 2, 131}}}, {WEIGHT, {{291, 131, 1, 1}}}}, {{2, 2, 291}}},
    {"conv2d", "", {{SAMPLE, {{60, 50, 3}}}, {WEIGHT, {{5, 3, 1, 1}}}}, {{60, 50, 5}}},
};
// clang-format on

typedef struct {
  int source;
  int taps;
  int stride;
  int dilation;
  int before;
  int after;
  int output;
} axis;

static axis random_axis(bool same) {
  axis drawn = {.taps = 1 + random_below(4), .stride = 1 + random_below(4), .dilation = 1 + random_below(3)};
  drawn.before = random_below(4);
  drawn.after = random_below(4);
  const int reach = (drawn.taps - 1) * drawn.dilation + 1;
  drawn.source = (same ? 1 : wt_max(1, reach - drawn.before - drawn.after)) + random_below(6);
  drawn.output = same ? wt_divide_up(drawn.source, drawn.stride)
                      : (drawn.source + drawn.before + drawn.after - reach) / drawn.stride + 1;
  return drawn;
}

static void check_random_window(int number) {
  begin_case("window %d", number);
  const bool same = number % 4 == 0;
  const bool depthwise = number % 3 == 0;
  const axis y = random_axis(same);
  const axis x = random_axis(same);
  const int groups = depthwise ? 2 + random_below(5) : 1 + random_below(2);
  const int channels = depthwise ? 1 : 1 + random_below(5);
  const int filters = groups * (depthwise ? 1 : 1 + random_below(9));

  char settings[128];
  snprintf(settings, sizeof settings, "groups=%d strides=%d,%d dilation=%d,%d padding=%d,%d,%d,%d same=%d", groups,
           y.stride, x.stride, y.dilation, x.dilation, y.before, y.after, x.before, x.after, same);
  check_op(&(op_case){
      .op = "conv2d",
      .settings = settings,
      .operands = {{SAMPLE, {{y.source, x.source, groups * channels}}},
                   {WEIGHT, {{filters, channels, y.taps, x.taps}}},
                   {WEIGHT, {{filters}}}},
      .out = {{y.output, x.output, filters}},
  });
}

int main(void) {
  for (size_t i = 0; i < sizeof CASES / sizeof CASES[0]; i++) {
    check_op(&CASES[i]);
  }
  for (int number = 0; number < 80; number++) {
    check_random_window(number);
  }
}
