// Every op against its reference and against finite differences. A new op needs a line here, and a new family needs a
// function in support/reference.c. The large shapes are there to span several tiles.
#include "tests/c/support/graph_check.h"

enum {
  ANY = WT_UNKNOWN,
  LONGEST = LONGEST_SEQUENCE
};

// clang-format off
static const op_case CASES[] = {
    {"dense", "", {{SAMPLE, {{5}}}, {WEIGHT, {{3, 5}}}, {WEIGHT, {{3}}}}, {{3}}},
    {"dense", "", {{SAMPLE, {{ANY, 9}}}, {WEIGHT, {{17, 9}}}}, {{LONGEST, 17}}},
    {"dense", "transposed=1", {{SAMPLE, {{2, 7}}}, {WEIGHT, {{7, 9}}}, {WEIGHT, {{9}}}}, {{2, 9}}},
    {"dense", "", {{SAMPLE, {{2, 13}}}, {BFLOAT16, {{11, 13}}}, {WEIGHT, {{11}}}}, {{2, 11}}},
    {"dense", "", {{SAMPLE, {{2, 64}}}, {Q4_0, {{11, 64}}}, {WEIGHT, {{11}}}}, {{2, 11}}},
    {"dense", "transposed=1", {{SAMPLE, {{5}}}, {Q6_K, {{5, 256}}}}, {{256}}},
    {"dense", "transposed=1", {{SAMPLE, {{13}}}, {BFLOAT16, {{13, 11}}}}, {{11}}},
    {"matMul", "", {{SAMPLE, {{3, 5}}}, {SAMPLE, {{5, 9}}}}, {{3, 9}}},
    {"matMul", "", {{SAMPLE, {{2, 3, 5}}}, {SAMPLE, {{2, 5, 4}}}}, {{2, 3, 4}}},
    {"matMul", "", {{SAMPLE, {{ANY, 2, 5}}}, {WEIGHT, {{5, 4}}}}, {{LONGEST, 2, 4}}},
    {"matMul", "", {{SAMPLE, {{5}}}, {SAMPLE, {{5, 4}}}}, {{4}}},
    {"conv2d", "same=1", {{SAMPLE, {{5, 4, 3}}}, {WEIGHT, {{4, 3, 3, 3}}}, {WEIGHT, {{4}}}}, {{5, 4, 4}}},

    {"maxPool2d", "strides=2,2", {{SAMPLE, {{5, 4, 3}}}}, {{2, 2, 3}}},
    {"conv2dTranspose", "strides=2,3 padding=1,0,2,1 outputPadding=1,0",
     {{SAMPLE, {{3, 4, 5}}}, {WEIGHT, {{5, 3, 3, 2}}}, {WEIGHT, {{3}}}}, {{7, 8, 3}}},
    {"resize", "size=7,3", {{SAMPLE, {{3, 8, 5}}}}, {{7, 3, 5}}},
    {"resize", "size=1,9 alignCorners=1", {{SAMPLE, {{3, 4, 2}}}}, {{1, 9, 2}}},
    {"resize", "size=7,3 nearest=1", {{SAMPLE, {{3, 8, 5}}}}, {{7, 3, 5}}},
    {"resize", "size=5,3 nearest=1 alignCorners=1", {{SAMPLE, {{3, 4, 259}}}}, {{5, 3, 259}}},
    {"pad", "padding=1,0,2,3 value=2", {{SAMPLE, {{2, 3, 5}}}}, {{3, 8, 5}}},
    {"pad", "padding=1,1,2,0 mode=1", {{SAMPLE, {{2, 3, 5}}}}, {{4, 5, 5}}},
    {"pad", "padding=2,1,0,3 mode=2", {{SAMPLE, {{2, 3, 5}}}}, {{5, 6, 5}}},
    {"maxPool2d", "size=3,3 strides=2,2 padding=1,1,1,1", {{SAMPLE, {{6, 5, 5}}}}, {{3, 3, 5}}},
    {"maxPool2d", "size=2,3 strides=3,1 same=1", {{SAMPLE, {{7, 4, 4}}}}, {{3, 4, 4}}},
    {"maxPool2d", "size=5,5 strides=2,2", {{SAMPLE, {{35, 35, 30}}}}, {{16, 16, 30}}},
    {"averagePool2d", "strides=2,2", {{SAMPLE, {{5, 4, 3}}}}, {{2, 2, 3}}},
    {"averagePool2d", "size=3,2 strides=2,1 padding=2,1,0,1", {{SAMPLE, {{5, 4, 5}}}}, {{3, 4, 5}}},
    {"averagePool2d", "size=3,3 strides=2,2 same=1", {{SAMPLE, {{6, 5, 4}}}}, {{3, 3, 4}}},
    {"averagePool2d", "size=3,2 padding=2,1,0,1 skipsPadding=1", {{SAMPLE, {{5, 4, 5}}}}, {{6, 4, 5}}},

    {"batchRange", "", {{TARGET, {{111, 101}}}}, {{111, 101}}},
    {"batchRange", "", {{TARGET, {{1}}}}, {{1}}},
    {"batchNorm", "", {{SAMPLE, {{3, 2, 5}}}, {WEIGHT, {{5}}}, {WEIGHT, {{5}}}, {STATE, {{5}}}, {STATE, {{5}}}},
     {{3, 2, 5}}},
    {"batchNorm", "epsilon=0.1", {{SAMPLE, {{4}}}, {WEIGHT, {{4}}}, {WEIGHT, {{4}}}, {STATE, {{4}}}, {STATE, {{4}}}},
     {{4}}},
    {"batchNorm", "",
     {{SAMPLE, {{ANY, 3}}}, {WEIGHT, {{3}}}, {WEIGHT, {{3}}}, {FROZEN_STATE, {{3}}}, {FROZEN_STATE, {{3}}}},
     {{LONGEST, 3}}},
    {"batchNorm", "", {{SAMPLE, {{330, 67}}}, {WEIGHT, {{67}}}, {WEIGHT, {{67}}}, {STATE, {{67}}}, {STATE, {{67}}}},
     {{330, 67}}},
    {"layerNorm", "", {{SAMPLE, {{ANY, 7}}}, {WEIGHT, {{7}}}, {WEIGHT, {{7}}}}, {{LONGEST, 7}}},
    {"layerNorm", "epsilon=0.1", {{SAMPLE, {{170, 67}}}, {WEIGHT, {{67}}}, {WEIGHT, {{67}}}}, {{170, 67}}},
    {"rmsNorm", "", {{SAMPLE, {{2, 9}}}, {WEIGHT, {{9}}}}, {{2, 9}}},
    {"rmsNorm", "groups=3", {{SAMPLE, {{2, 15}}}, {WEIGHT, {{5}}}}, {{2, 15}}},
    {"groupNorm", "groups=2", {{SAMPLE, {{3, 2, 6}}}, {WEIGHT, {{6}}}, {WEIGHT, {{6}}}}, {{3, 2, 6}}},
    {"groupNorm", "groups=0", {{SAMPLE, {{3, 4, 5}}}, {WEIGHT, {{5}}}, {WEIGHT, {{5}}}}, {{3, 4, 5}}},
    {"groupNorm", "epsilon=0.1", {{SAMPLE, {{ANY, 7}}}}, {{LONGEST, 7}}},
    {"groupNorm", "groups=3", {{SAMPLE, {{12}}}, {WEIGHT, {{12}}}}, {{12}}},
    {"groupNorm", "groups=0", {{SAMPLE, {{9, 8, 9, 1}}}}, {{9, 8, 9, 1}}},
    {"groupNorm", "groups=0", {{SAMPLE, {{23, 29, 67}}}, {WEIGHT, {{67}}}, {WEIGHT, {{67}}}}, {{23, 29, 67}}},
    {"groupNorm", "groups=2", {{SAMPLE, {{7, 5000}}}, {WEIGHT, {{5000}}}, {WEIGHT, {{5000}}}}, {{7, 5000}}},

    {"lstm", "", {{SAMPLE, {{ANY, 20}}}, {WEIGHT, {{20, 5}}}, {WEIGHT, {{20}}}}, {{LONGEST, 5}}},
    {"lstm", "reverse=1 hardGates=1", {{SAMPLE, {{ANY, 20}}}, {WEIGHT, {{20, 5}}}, {WEIGHT, {{20}}}}, {{LONGEST, 5}}},
    {"gru", "reverse=1", {{SAMPLE, {{ANY, 15}}}, {WEIGHT, {{15, 5}}}, {WEIGHT, {{15}}}}, {{LONGEST, 5}}},
    {"lstm", "", {{SAMPLE, {{1, 4}}}, {WEIGHT, {{4, 1}}}}, {{1, 1}}},
    {"lstm", "", {{SAMPLE, {{3, 140}}}, {WEIGHT, {{140, 35}}}, {WEIGHT, {{140}}}}, {{3, 35}}},
    {"gru", "", {{SAMPLE, {{ANY, 18}}}, {WEIGHT, {{18, 6}}}, {WEIGHT, {{18}}}}, {{LONGEST, 6}}},
    {"gru", "", {{SAMPLE, {{3, 132}}}, {WEIGHT, {{132, 44}}}}, {{3, 44}}},
    {"gru", "", {{SAMPLE, {{1400, 3}}}, {WEIGHT, {{3, 1}}}, {WEIGHT, {{3}}}}, {{1400, 1}}},

    {"embedding", "realIds=1", {{TARGET, {{3}}}, {WEIGHT, {{4, 5}}}}, {{3, 5}}},
    {"embedding", "", {{IDS, {{ANY}}}, {WEIGHT, {{4, 5}}}}, {{LONGEST, 5}}},
    {"embedding", "", {{IDS, {{3}}}, {Q4_0, {{7, 64}}}}, {{3, 64}}},
    {"embedding", "", {{IDS, {{2, 3}}}, {BFLOAT16, {{7, 6}}}}, {{2, 3, 6}}},
    {"embedding", "", {{IDS, {{120}}}, {WEIGHT, {{400, 99}}}}, {{120, 99}}},
    {"dropout", "rate=0.4", {{SAMPLE, {{ANY, 7}}}}, {{LONGEST, 7}}},
    {"dropout", "rate=0.1", {{SAMPLE, {{11003}}}}, {{11003}}},
    {"dropout", "rate=0", {{SAMPLE, {{3}}}}, {{3}}},
    {"randomNormal", "", {{SAMPLE, {{2, 5}}}}, {{2, 5}}},

    {"attention", "heads=2", {{SAMPLE, {{ANY, 6}}}, {SAMPLE, {{ANY, 6}}}, {SAMPLE, {{ANY, 6}}}}, {{LONGEST, 6}}},
    {"positionEmbedding", "offset=2", {{SAMPLE, {{ANY, 5}}}, {WEIGHT, {{9, 5}}}}, {{LONGEST, 5}}},
    {"positionEmbedding", "", {{SAMPLE, {{3, 259}}}, {BFLOAT16, {{3, 259}}}}, {{3, 259}}},
    {"positionEmbedding", "", {{SAMPLE, {{111, 101}}}, {WEIGHT, {{120, 101}}}}, {{111, 101}}},
    {"swiglu", "", {{SAMPLE, {{ANY, 7}}}, {SAMPLE, {{ANY, 7}}}}, {{LONGEST, 7}}},
    {"swiglu", "", {{SAMPLE, {{11003}}}, {SAMPLE, {{11003}}}}, {{11003}}},
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{ANY, 5}}}, {WEIGHT, {{7, 5}}}, {IDS, {{ANY}}}}, {{LONGEST}}},
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{2, 32}}}, {Q4_0, {{1200, 32}}}, {IDS, {{2}}}}, {{2}}},
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{9}}}, {BFLOAT16, {{11, 9}}}, {IDS}}, {{0}}},
    // Vocabularies just under, at and over a chunk, and of several.
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{2, 3}}}, {WEIGHT, {{1151, 3}}}, {IDS, {{2}}}}, {{2}}},
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{2, 3}}}, {WEIGHT, {{1152, 3}}}, {IDS, {{2}}}}, {{2}}},
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{2, 3}}}, {WEIGHT, {{1153, 3}}}, {IDS, {{2}}}}, {{2}}},
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{11, 9}}}, {WEIGHT, {{3001, 9}}}, {IDS, {{11}}}}, {{11}}},
    {"vocabularyCrossEntropy", "", {{SAMPLE, {{2, 17}}}, {BFLOAT16, {{3001, 17}}}, {IDS, {{2}}}}, {{2}}},

    {"reshape", "shape=0,-1,2", {{SAMPLE, {{ANY, 6}}}}, {{LONGEST, 3, 2}}},
    {"stopGradient", "", {{SAMPLE, {{5}}}}, {{5}}},
    {"permute", "axes=2,0,1", {{SAMPLE, {{2, 3, 5}}}}, {{5, 2, 3}}},
    {"permute", "axes=1,0,2,5,3,4", {{SAMPLE, {{2, 3, 1, 2, 2, 3}}}}, {{3, 2, 1, 3, 2, 2}}},
    {"permute", "axes=1,0", {{SAMPLE, {{111, 101}}}}, {{101, 111}}},
    {"slice", "start=1 end=-1", {{SAMPLE, {{3, 7}}}}, {{3, 5}}},
    {"slice", "axis=0 start=-1", {{SAMPLE, {{ANY, 3}}}}, {{1, 3}}},
    {"slice", "axis=1 start=2 end=3", {{SAMPLE, {{3, 4}}}}, {{3, 1}}},
    {"slice", "start=3", {{SAMPLE, {{111, 104}}}}, {{111, 101}}},
    {"concat", "", {{SAMPLE, {{2, 3}}}, {TARGET, {{2, 1}}}, {SAMPLE, {{2, 5}}}}, {{2, 9}}},
    {"concat", "axis=0", {{SAMPLE, {{60, 101}}}, {SAMPLE, {{51, 101}}}}, {{111, 101}}},

    {"sum", "", {{SAMPLE, {{ANY, 3}}}}, {{0}}},
    {"sum", "axes=0,2 keep=1", {{SAMPLE, {{2, 3, 4, 5}}}}, {{1, 3, 1, 5}}},
    {"sum", "axes=1,3,5", {{SAMPLE, {{2, 2, 2, 2, 2, 2}}}}, {{2, 2, 2}}},
    {"sum", "axes=1", {{SAMPLE, {{3, 1}}}}, {{3}}},
    {"sum", "axes=0", {{SAMPLE, {{4100, 3}}}}, {{3}}},
    {"sum", "axes=0", {{SAMPLE, {{11, 1030}}}}, {{1030}}},
    {"mean", "axes=0,1", {{SAMPLE, {{3, 4, 5}}}}, {{5}}},
    {"mean", "axes=-1", {{POSITIVE, {{2, 8200}}}}, {{2}}},
    {"softmax", "", {{SAMPLE, {{ANY, 7}}}}, {{LONGEST, 7}}},
    {"softmax", "", {{SAMPLE, {{111, 101}}}}, {{111, 101}}},
    {"crossEntropy", "", {{SAMPLE, {{10}}}, {IDS}}, {{0}}},
    {"crossEntropy", "", {{SAMPLE, {{ANY, 5}}}, {TARGET, {{ANY, 5}}}}, {{LONGEST}}},
    {"crossEntropy", "", {{SAMPLE, {{111, 101}}}, {IDS, {{111}}}}, {{111}}},
    {"classMatch", "", {{SAMPLE, {{9, 3}}}, {IDS, {{9}}}}, {{9}}},
    {"classMatch", "", {{SAMPLE, {{9, 2}}}, {TARGET, {{9, 2}}}}, {{9}}},

    {"add", "", {{SAMPLE, {{4100, 3}}}, {WEIGHT, {{3}}}}, {{4100, 3}}},
    {"mul", "", {{SAMPLE, {{111, 1}}}, {SAMPLE, {{101}}}}, {{111, 101}}},
    {"mul", "", {{SAMPLE, {{4100, 3}}}, {SAMPLE, {{3}}}}, {{4100, 3}}},
    {"div", "", {{SAMPLE, {{2, 5}}}, {POSITIVE, {{2, 5}}}}, {{2, 5}}},
    {"div", "", {{WEIGHT, {{2, 1}}}, {POSITIVE, {{5}}}}, {{2, 5}}},
    {"greater", "", {{SAMPLE, {{13}}}, {TARGET, {{13}}}}, {{13}}},
    {"greaterEqual", "", {{SAMPLE, {{2, 13}}}, {TARGET, {{13}}}}, {{2, 13}}},
    {"keepWhere", "", {{SAMPLE, {{13}}}, {TARGET, {{13}}}}, {{13}}},
    {"binaryMatch", "", {{SAMPLE, {{13}}}, {TARGET, {{13}}}}, {{13}}},

    {"leakyRelu", "alpha=0.1", {{SAMPLE, {{37}}}}, {{37}}},
    {"elu", "alpha=0.7", {{SAMPLE, {{37}}}}, {{37}}},
    {"affine", "alpha=-2 beta=0.5", {{SAMPLE, {{37}}}}, {{37}}},
    {"huber", "alpha=1.5", {{SAMPLE, {{37}}}}, {{37}}},
    {"log", "", {{POSITIVE, {{37}}}}, {{37}}},
    {"sqrt", "", {{POSITIVE, {{37}}}}, {{37}}},
    {"relu", "", {{SAMPLE, {{11003}}}}, {{11003}}},
};

// Each of these ops meets each pair of operands.
static const char *const BROADCASTING[] = {"add", "sub", "mul", "maximum", "binaryCrossEntropy"};
static const op_case BROADCASTS[] = {
    {"", "", {{SAMPLE, {{ANY, 5}}}, {SAMPLE, {{ANY, 5}}}}, {{LONGEST, 5}}},
    {"", "", {{SAMPLE, {{2, 5}}}, {WEIGHT, {{5}}}}, {{2, 5}}},
    {"", "", {{WEIGHT, {{2, 5}}}, {SAMPLE, {{2, 5}}}}, {{2, 5}}},
    {"", "", {{SAMPLE, {{3, 1, 2}}}, {SAMPLE, {{4, 1}}}}, {{3, 4, 2}}},
    {"", "", {{SAMPLE, {{2, 3, 5}}}, {SAMPLE, {{1, 1, 5}}}}, {{2, 3, 5}}},
    {"", "", {{SAMPLE, {{1, 1, 5}}}, {SAMPLE, {{2, 3, 5}}}}, {{2, 3, 5}}},
    {"", "", {{SAMPLE, {{3, 7}}}, {SAMPLE, {{3, 1}}}}, {{3, 7}}},
    {"", "", {{SAMPLE}, {SAMPLE, {{7}}}}, {{7}}},
    {"", "", {{SAMPLE}, {WEIGHT}}, {{0}}},
};

static const char *const ACTIVATIONS[] = {
    "relu", "relu6", "sigmoid", "tanh", "silu", "gelu", "geluTanh", "hardSigmoid", "hardSwish", "softplus", "exp",
    "square", "abs", "erf",
};
// clang-format on

static void check_and_note(const op_case *test, bool *has_case) {
  check_op(test);
  has_case[wt_op_find(test->op) - WT_OPS] = true;
}

// Its output has no batch, so each sample is multiplied by it.
static void check_whole_batch(dims sizes, bool *has_case) {
  begin_case("wholeBatch");
  model net = model_create();
  const int samples = add_operand(&net, SAMPLE, sizes);
  const int rows = add_unary(&net, "square", "", add_unary(&net, "wholeBatch", "", samples));
  check_graph(&net, add_binary(&net, "mul", samples, add_unary(&net, "mean", "axes=0", rows)), 3);
  model_destroy(&net);
  has_case[wt_op_find("wholeBatch") - WT_OPS] = true;
}

int main(void) {
  bool has_case[256] = {0};
  CHECK(WT_OP_COUNT <= 256);
  for (size_t i = 0; i < sizeof CASES / sizeof CASES[0]; i++) {
    check_and_note(&CASES[i], has_case);
  }
  for (size_t op = 0; op < sizeof BROADCASTING / sizeof BROADCASTING[0]; op++) {
    for (size_t i = 0; i < sizeof BROADCASTS / sizeof BROADCASTS[0]; i++) {
      op_case test = BROADCASTS[i];
      test.op = BROADCASTING[op];
      check_and_note(&test, has_case);
    }
  }
  for (size_t op = 0; op < sizeof ACTIVATIONS / sizeof ACTIVATIONS[0]; op++) {
    check_and_note(&(op_case){ACTIVATIONS[op], "", {{SAMPLE, {{37}}}}, {{37}}}, has_case);
  }
  check_whole_batch((dims){{2, 5}}, has_case);
  check_whole_batch((dims){{11003}}, has_case);
  for (int op = 0; op < WT_OP_COUNT; op++) {
    begin_case("%s has a case", WT_OPS[op].name);
    CHECK(has_case[op]);
  }
}
