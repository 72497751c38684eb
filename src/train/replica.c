// A trainer as one replica of a group: its share of each batch, and the sums that make the shares whole again.
#include "distributed/group.h"
#include "train/trainer.h"

#include <string.h>

static wt_outcome combine_partials(void *combiner, wt_partials partials) {
  const wt_trainer *trainer = combiner;
  if (trainer->is_idle && !partials.takes_largest) {
    memset(partials.values, 0, partials.count * sizeof(double));
  }
  return wt_group_combine(trainer->options.group, "statistics", partials.values, partials.count,
                          partials.takes_largest);
}

wt_range wt_replica_take_share(wt_trainer *trainer, int count, wt_batch_context *context) {
  const wt_group *group = trainer->options.group;
  const int each = count / group->size;
  const int spare = count % group->size;
  wt_range share = {group->rank * each + wt_min(group->rank, spare), each + (group->rank < spare ? 1 : 0)};
  // A replica with no share must still meet the others inside batch norms, so it runs a sample that counts for nothing.
  trainer->is_idle = share.count == 0;
  if (trainer->is_idle) {
    share = (wt_range){0, 1};
  }
  context->first_place += share.first;
  context->combine = combine_partials;
  context->combiner = trainer;
  return share;
}

wt_outcome wt_replica_sum_tally(wt_trainer *trainer, wt_tally *tally) {
  double sums[] = {tally->loss, tally->matches, tally->count};
  const wt_outcome outcome = wt_group_combine(trainer->options.group, "tally", sums, 3, false);
  if (outcome == WT_DONE) {
    *tally = (wt_tally){sums[0], sums[1], sums[2]};
  }
  return outcome;
}

static size_t sum_bytes(const wt_trainer *trainer) {
  return trainer->optimizer->values * sizeof(float);
}

void wt_replica_begin_sums(wt_trainer *trainer) {
  const wt_backend *backend = trainer->backend;
  const bool was_always_idle =
      trainer->options.group->rank >= wt_min(trainer->options.batch_size, trainer->step_samples + trainer->borrowed);
  if (was_always_idle) {
    wt_backend_clear(backend, trainer->gradient_sums, sum_bytes(trainer));
  }
  trainer->downloaded_sums = backend->download(backend, trainer->gradient_sums, 0, sum_bytes(trainer));
  trainer->stage = WT_STAGE_SUM_TALLIES;
}

// Each sample's loss was divided by the whole step's count, so a plain sum weights the replicas by their shares.
wt_outcome wt_replica_sum_gradients(wt_trainer *trainer) {
  const wt_backend *backend = trainer->backend;
  float *sums = trainer->downloaded_sums;
  const wt_outcome outcome = wt_group_sum_gradients(trainer->options.group, sums, trainer->optimizer->values);
  if (outcome == WT_DONE) {
    backend->upload(backend, trainer->gradient_sums, 0, sums, sum_bytes(trainer));
  }
  return outcome;
}

bool wt_replica_prepare(wt_trainer *trainer, wt_status *status) {
  const wt_train_options *options = &trainer->options;
  const wt_group *group = options->group;
  if (options->queue) {
    return wt_fail(status, WT_UNSUPPORTED, "A stream cannot be trained by replicas.");
  }
  // Weights that the loss does not depend on have no gradient to fill their place.
  wt_backend_clear(trainer->backend, trainer->gradient_sums, sum_bytes(trainer));
  if (trainer->validator) {
    wt_evaluator_take_share(trainer->validator, group->rank, group->size);
  }
  return true;
}
