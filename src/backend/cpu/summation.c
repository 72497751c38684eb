#include "backend/cpu/summation.h"

#include "backend/cpu/walk.h"
#include "kernels_simd/vector.h"

enum {
  WIDEST_BLOCK = 1024,
  BIAS = 2
};

// The input as [outer][term][inner], where terms are summed. The first two may each stand for several axes.
typedef struct {
  wt_walk outer;
  wt_walk terms;
  int outer_count;
  int term_count;
  int inner;
  int terms_per_split;
  int splits;
  int blocks; // across `inner`
  int items_per_tile;
} layout;

static void add_axis(wt_walk *walk, int *count, int size, int stride) {
  walk->dims[walk->rank] = size;
  walk->strides[0][walk->rank++] = stride;
  *count *= size;
}

static layout layout_of(const wt_summation *sum) {
  wt_walk all = wt_walk_over(sum->in_shape);
  wt_walk_place(&all, 1, &sum->out_shape);
  wt_walk_simplify(&all);

  layout result = {.outer_count = 1, .term_count = 1, .inner = 1};
  if (all.strides[1][all.rank - 1] != 0) {
    result.inner = all.dims[--all.rank];
  }
  add_axis(&result.outer, &result.outer_count, 1, 0);
  add_axis(&result.terms, &result.term_count, 1, 0);
  for (int axis = 0; axis < all.rank; axis++) {
    if (all.strides[1][axis] != 0) {
      add_axis(&result.outer, &result.outer_count, all.dims[axis], all.strides[0][axis]);
    } else {
      add_axis(&result.terms, &result.term_count, all.dims[axis], all.strides[0][axis]);
    }
  }

  // Short splits also bound the rounding error of a sum.
  const int width = wt_min(result.inner, WIDEST_BLOCK);
  result.terms_per_split = wt_clamp(4 * WT_TILE_ELEMENTS / width, 256, 4096);
  result.splits = wt_divide_up(result.term_count, result.terms_per_split);
  result.blocks = wt_divide_up(result.inner, WIDEST_BLOCK);
  const int item_cost = width * wt_min(result.term_count, result.terms_per_split) + 16;
  result.items_per_tile = wt_max(1, WT_TILE_ELEMENTS / item_cost);
  return result;
}

static int items(const layout *plan) {
  return plan->splits * plan->outer_count * plan->blocks;
}

double wt_summation_work_bytes(const wt_summation *sum) {
  const layout plan = layout_of(sum);
  return plan.splits > 1 ? (double)plan.splits * plan.outer_count * plan.inner * sizeof(float) : 0;
}

int wt_summation_tiles(const wt_summation *sum) {
  if (!sum->out) {
    return 0;
  }
  const layout plan = layout_of(sum);
  return wt_divide_up(items(&plan), plan.items_per_tile);
}

static void add_terms(float *out, const wt_summation *sum, int first, const wt_run *run, int width) {
  const float *in = sum->in + first;
  if (run->steps[0] == 1) {
    *out += sum->times ? wt_dot(in, sum->times + first, run->count) : wt_sum(in, run->count);
  } else if (sum->times) {
    wt_sum_row_products(out, in, sum->times + first, run->count, run->steps[0], width);
  } else {
    wt_sum_rows(out, in, run->count, run->steps[0], width);
  }
}

static void sum_item(const wt_summation *sum, const layout *plan, int item) {
  const wt_range block = wt_piece(item % plan->blocks, WIDEST_BLOCK, plan->inner);
  const int outer = item / plan->blocks % plan->outer_count;
  const int split = item / plan->blocks / plan->outer_count;

  wt_run start = {0};
  wt_walk_next(&plan->outer, &(wt_range){outer, 1}, &start);
  const int first = start.offsets[0] + block.first;
  float *out = plan->splits > 1 ? sum->work : sum->out;
  out += (split * plan->outer_count + outer) * plan->inner + block.first;

  wt_fill_rows(out, 1, 0, NULL, block.count);
  wt_range terms = wt_piece(split, plan->terms_per_split, plan->term_count);
  wt_run run = {0};
  while (wt_walk_next(&plan->terms, &terms, &run)) {
    add_terms(out, sum, first + run.offsets[0], &run, block.count);
  }
  wt_scale(out, out, sum->factor, block.count);
}

void wt_summation_run(const wt_summation *sum, int tile) {
  const layout plan = layout_of(sum);
  const wt_range range = wt_piece(tile, plan.items_per_tile, items(&plan));
  for (int item = range.first; item < range.first + range.count; item++) {
    sum_item(sum, &plan, item);
  }
}

int wt_summation_merge_tiles(const wt_summation *sum) {
  return sum->out && layout_of(sum).splits > 1 ? wt_divide_up(wt_elements(&sum->out_shape), WIDEST_BLOCK) : 0;
}

void wt_summation_merge(const wt_summation *sum, int tile) {
  const int count = wt_elements(&sum->out_shape);
  const wt_range block = wt_piece(tile, WIDEST_BLOCK, count);
  wt_fill_rows(sum->out + block.first, 1, 0, NULL, block.count);
  wt_sum_rows(sum->out + block.first, sum->work + block.first, layout_of(sum).splits, count, block.count);
}

static wt_summation bias_summation(const wt_cpu_call *call) {
  const wt_shape *shape = &call->out.shape;
  return (wt_summation){call->d_in[BIAS], call->d_out, shape, wt_vector_shape(wt_width(shape)), 1, call->work};
}

double wt_bias_work_bytes(const wt_cpu_call *call) {
  const wt_summation sum = bias_summation(call);
  return call->node->wants_gradient[BIAS] ? wt_summation_work_bytes(&sum) : 0;
}

int wt_bias_sum_tiles(const wt_cpu_call *call) {
  const wt_summation sum = bias_summation(call);
  return wt_summation_tiles(&sum);
}

void wt_bias_sum(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_summation sum = bias_summation(call);
  wt_summation_run(&sum, tile);
}

int wt_bias_merge_tiles(const wt_cpu_call *call) {
  const wt_summation sum = bias_summation(call);
  return wt_summation_merge_tiles(&sum);
}

void wt_bias_merge(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_summation sum = bias_summation(call);
  wt_summation_merge(&sum, tile);
}
