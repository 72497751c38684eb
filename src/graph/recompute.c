// Trades time for memory: activations are dropped after the forward pass, and computed again for the backward pass.
//
// The forward pass is cut into segments, at places that little data crosses. Of the first few segments only what
// crosses a cut is kept. The backward pass then holds one segment at a time, and runs each op at most once more.
#include "graph/plan.h"

#include <math.h>
#include <string.h>

enum {
  LONGEST_SEGMENT = 512, // in instructions, which bounds the recursion of `wt_plan_recompute`
  MOST_PARTS = 64,
};

static bool is_made(const wt_buffer *buffer, int forward_count) {
  return buffer->first >= 0 && buffer->first < forward_count;
}

// Fills in the cut points' bytes, from a plan that keeps everything.
static bool survey(wt_plan *plan, wt_extent extent, wt_status *status) {
  if (!wt_plan_forward(plan, extent, status)) {
    return false;
  }
  const int count = plan->cut_point_count = plan->instruction_count;
  wt_cut_point *cut_points = memset(plan->cut_points, 0, count * sizeof(wt_cut_point));
  for (const wt_buffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count; buffer++) {
    if (is_made(buffer, count) && buffer->last < count) {
      cut_points[buffer->first].crossing += buffer->bytes;
      cut_points[buffer->last].crossing -= buffer->bytes;
    }
  }
  if (!wt_plan_backward(plan, status)) {
    return false;
  }
  for (const wt_buffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count; buffer++) {
    if (is_made(buffer, count) && buffer->last >= count) {
      cut_points[buffer->first].stored += buffer->bytes;
    }
  }
  for (int i = 1; i < count; i++) {
    cut_points[i].crossing += cut_points[i - 1].crossing;
    cut_points[i].stored += cut_points[i - 1].stored;
  }
  return true;
}

// The last instruction of the segment that starts at `first`: the one that keeps the least for what it drops.
static int choose_cut(const wt_plan *plan, int first, double most_stored) {
  const double before = first > 0 ? plan->cut_points[first - 1].stored : 0;
  int cut = first;
  double best = 0;
  for (int i = first; i < wt_min(plan->cut_point_count, first + LONGEST_SEGMENT); i++) {
    const double stored = plan->cut_points[i].stored - before;
    const double gain = stored / (plan->cut_points[i].crossing + 1);
    if (stored > most_stored && best > 0) {
      break;
    }
    if (gain >= best) {
      best = gain;
      cut = i;
    }
  }
  return cut;
}

// Plans with segments that store at most one of `parts` equal parts, and drops those that start before `end`.
static bool plan_dropping(wt_plan *plan, wt_extent extent, int parts, int end, wt_status *status) {
  if (!wt_plan_forward(plan, extent, status)) {
    return false;
  }
  for (int i = 0; i < end;) {
    for (const int cut = choose_cut(plan, i, plan->cut_points[plan->cut_point_count - 1].stored / parts); i <= cut;
         i++) {
      const wt_instruction *instruction = &plan->instructions[i];
      // What no gradient flows through is kept, or recomputing would reach back through every frozen layer.
      plan->placements[instruction->value].is_dropped =
          plan->buffers[instruction->out].last <= cut && wt_wants_any_gradient(&plan->calls[instruction->value]);
    }
  }
  return (!extent.training || wt_plan_backward(plan, status)) && wt_plan_memory(plan, status);
}

// Few parts make large segments, and many keep much at their cuts.
static bool choose_parts(wt_plan *plan, wt_extent extent, wt_status *status) {
  double least = INFINITY;
  for (int parts = 2; parts <= MOST_PARTS; parts += parts / 2) {
    if (!plan_dropping(plan, extent, parts, plan->cut_point_count, status)) {
      return false;
    }
    if (plan->arena_bytes < least) {
      least = plan->arena_bytes;
      plan->parts = parts;
    }
  }
  return plan_dropping(plan, extent, plan->parts, plan->cut_point_count, status);
}

// The plan that drops every segment fits.
static bool drop_fewest(wt_plan *plan, wt_extent extent, double bytes, wt_status *status) {
  int too_few = 0;
  int enough = plan->cut_point_count;
  while (enough - too_few > 1) {
    const int middle = (too_few + enough) / 2;
    if (!plan_dropping(plan, extent, plan->parts, middle, status)) {
      return false;
    }
    *(plan->arena_bytes <= bytes ? &enough : &too_few) = middle;
  }
  return plan_dropping(plan, extent, plan->parts, enough, status);
}

bool wt_plan_within(wt_plan *plan, wt_extent extent, double bytes, wt_status *status) {
  if (!plan_dropping(plan, extent, 1, 0, status)) {
    return false;
  }
  extent.is_frugal = plan->arena_bytes > bytes && extent.training;
  if (extent.is_frugal && !plan_dropping(plan, extent, 1, 0, status)) {
    return false;
  }
  const double plain_bytes = plan->arena_bytes;
  if (plain_bytes <= bytes || !extent.training) {
    return true;
  }
  // The parts that served the last batch most likely serve this one.
  if (!survey(plan, extent, status) ||
      (plan->parts > 0 && !plan_dropping(plan, extent, plan->parts, plan->cut_point_count, status)) ||
      ((plan->parts == 0 || plan->arena_bytes > bytes) && !choose_parts(plan, extent, status))) {
    return false;
  }
  if (plan->arena_bytes <= bytes) {
    return drop_fewest(plan, extent, bytes, status);
  }
  return plan->arena_bytes < plain_bytes || plan_dropping(plan, extent, 1, 0, status);
}
