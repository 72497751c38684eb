// Folding a LoRA adapter into its weight.
#include "tests/c/support/model.h"

#include <string.h>

static wt_executor *executor;
static bool is_cancelled;

static bool poll(void *context) {
  return is_cancelled;
}

static wt_parameter *add_weight(model *net, operand_role role, dims sizes) {
  add_operand(net, role, sizes);
  return net->parameters[net->parameter_count - 1];
}

static double *merged_values(const wt_parameter *weight, const wt_parameter *a, const wt_parameter *b, double scale,
                             bool transposed) {
  const int count = wt_elements(&weight->shape);
  const int units = b->shape.dims[0];
  const int rank = a->shape.dims[0];
  const int width = count / units;
  float *before = poisoned_floats(count);
  wt_parameter_read(weight, before, &(wt_transfer){.count = count});
  double *after = zeroed(count * sizeof(double));
  for (int i = 0; i < count; i++) {
    const int unit = transposed ? i % units : i / width;
    const int input = transposed ? i / units : i % width;
    after[i] = before[i];
    for (int r = 0; r < rank; r++) {
      after[i] += scale * values_of(b)[unit * rank + r] * values_of(a)[r * width + input];
    }
  }
  return after;
}

static void check_merge(operand_role role, dims weight_sizes, dims a_sizes, dims b_sizes, bool transposed) {
  begin_case("%d by %d, rank %d, transposed %d", weight_sizes.sizes[0], weight_sizes.sizes[1], a_sizes.sizes[0],
             transposed);
  model net = model_create();
  wt_parameter *weight = add_weight(&net, role, weight_sizes);
  const wt_parameter *a = add_weight(&net, WEIGHT, a_sizes);
  const wt_parameter *b = add_weight(&net, WEIGHT, b_sizes);
  const double *expected = merged_values(weight, a, b, 1.5, transposed);
  const size_t bytes = wt_parameter_bytes(weight);
  const void *before = copy_of(values_of(weight), bytes);

  wt_merger *merger = wt_merger_create(weight, a, b, 1.5, transposed, executor, &last_status);
  CHECK(merger && wt_merger_advance(merger, AT_ONCE) == WT_PAUSED);
  is_cancelled = true;
  CHECK(wt_merger_advance(merger, NEVER) == WT_CANCELLED);
  is_cancelled = false;
  wt_merger_destroy(merger);

  merger = wt_merger_create(weight, a, b, 1.5, transposed, executor, &last_status);
  wt_outcome outcome = WT_PAUSED;
  while (outcome == WT_PAUSED) {
    outcome = wt_merger_advance(merger, AT_ONCE);
  }
  CHECK(outcome == WT_WRITE_DUE && wt_parameter_bytes(weight) == bytes && same_bits(values_of(weight), before, bytes));
  for (int again = 0; again < 2; again++) {
    CHECK(wt_merger_advance(merger, NEVER) == WT_DONE && weight->dtype == WT_FLOAT32);
    CHECK(all_close(values_of(weight), expected, wt_elements(&weight->shape), 1e-6));
  }
  wt_merger_destroy(merger);
  model_destroy(&net);
}

static void test_bad_adapters(void) {
  begin_case("bad adapters");
  model net = model_create();
  wt_parameter *weight = add_weight(&net, WEIGHT, (dims){{5, 7}});
  const wt_parameter *a = add_weight(&net, WEIGHT, (dims){{2, 7}});
  const wt_parameter *b = add_weight(&net, WEIGHT, (dims){{5, 2}});
  const wt_parameter *const unfit[] = {add_weight(&net, WEIGHT, (dims){{3, 7}}),
                                       add_weight(&net, WEIGHT, (dims){{2, 6}}), add_weight(&net, WEIGHT, (dims){{14}}),
                                       add_weight(&net, BFLOAT16, (dims){{2, 7}})};
  for (int i = 0; i < 4; i++) {
    CHECK(!wt_merger_create(weight, unfit[i], b, 1, false, executor, &last_status));
    CHECK(failed_with(WT_INVALID_ARGUMENT, unfit[i]->name));
  }
  CHECK(!wt_merger_create(weight, a, b, 1, true, executor, &last_status) && failed_with(WT_INVALID_ARGUMENT, "[5, 7]"));
  CHECK(!wt_merger_create(weight, a, b, NAN, false, executor, &last_status) &&
        failed_with(WT_INVALID_ARGUMENT, "scale"));
  model_destroy(&net);
}

int main(void) {
  wt_pool *pool = wt_pool_create(1, &last_status);
  executor = wt_executor_create(pool, poll, NULL, &last_status);
  check_merge(WEIGHT, (dims){{5, 7}}, (dims){{1, 7}}, (dims){{5, 1}}, false);
  check_merge(WEIGHT, (dims){{2, 17}}, (dims){{9, 17}}, (dims){{2, 9}}, false);
  check_merge(BFLOAT16, (dims){{7, 5}}, (dims){{3, 7}}, (dims){{5, 3}}, true);
  // Several tiles.
  check_merge(BFLOAT16, (dims){{450, 301}}, (dims){{2, 301}}, (dims){{450, 2}}, false);
  check_merge(WEIGHT, (dims){{450, 301}}, (dims){{2, 450}}, (dims){{301, 2}}, true);
  // A convolution's.
  check_merge(WEIGHT, (dims){{5, 4, 3, 3}}, (dims){{2, 4, 3, 3}}, (dims){{5, 2, 1, 1}}, false);
  test_bad_adapters();
  wt_executor_destroy(executor);
  wt_pool_destroy(pool);
}
