// LSTM and GRU as layers are made of them, on batches that span several tiles. ops_test.c has the ops alone.
#include "tests/c/support/graph_check.h"

static void check_layer(const char *op, int gates, int units, int batch) {
  begin_case("%s of %d units, batch %d", op, units, batch);
  model net = model_create();
  const int projected = add_dense(&net, add_input(&net, "x", (dims){{2, 3}}, WT_FLOAT32), gates * units);
  const int weight = add_operand(&net, WEIGHT, (dims){{gates * units, units}});
  const int bias = add_operand(&net, WEIGHT, (dims){{gates * units}});
  const int states = add_op(&net, op, "", (inputs){3, {projected, weight, bias}});
  check_graph(&net, add_unary(&net, "slice", "axis=0 start=-1", states), batch);
  model_destroy(&net);
}

int main(void) {
  check_layer("lstm", 4, 4, WT_TILE_ELEMENTS / 16 + 1);
  check_layer("gru", 3, 5, WT_TILE_ELEMENTS / 15 + 1);
}
