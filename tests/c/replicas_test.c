// Trainers in a group, joined by a factory of the test's own.
#include "tests/c/support/loopback.h"
#include "tests/c/support/remote_backend.h"
#include "tests/c/support/training.h"

#include <string.h>

enum {
  TIMEOUT = 1000
};

typedef struct {
  int size;
  loopback *network;
  wt_server *servers[MOST_REPLICAS];
  training *runs[MOST_REPLICAS];
  wt_outcome outcomes[MOST_REPLICAS];
  wt_status statuses[MOST_REPLICAS];
} crew;

typedef training *(*run_maker)(void);

// Adam would magnify the rounding in gradients that are zero, such as a bias before batch norm has.
static training *classifier_with_sgd(void) {
  training *run = classifier_create();
  run->optimizer_type = WT_SGD;
  run->optimizer_options.momentum = 0.5;
  run->options.batch_size = 5;
  run->options.held_out = 11; // three batches to validate, and a last step of one sample
  return run;
}

static training *ranged_inputs(void) {
  training *run = training_create();
  const int x = add_unary(&run->net, "batchRange", "", add_input(&run->net, "x", (dims){{2}}, WT_FLOAT32));
  add_output(&run->net, add_unary(&run->net, "sum", "", add_dense(&run->net, x, 2)));
  add_column(run->samples, "x", WT_FLOAT32, (const float[]){1, 2, 3, 9, -4, 5, 2, 2, 7, 8, 0, 1}, 6, 2);
  run->options = (wt_train_options){.total_steps = 4, .batch_size = 5, .accumulate = 1};
  return run;
}

static crew *crew_create(run_maker make, int size) {
  crew *all = zeroed(sizeof *all);
  *all = (crew){size, loopback_create("loop")};
  wt_server_registry *registry = wt_server_registry_create(&last_status);
  CHECK(loopback_register(all->network, registry, "loopback"));
  for (int rank = 0; rank < size; rank++) {
    all->servers[rank] = wt_server_create(registry, &(wt_server_definition){"loop", rank, size}, &last_status);
    CHECK(all->servers[rank] && wt_server_start(all->servers[rank], &last_status));
  }
  wt_server_registry_destroy(registry);
  for (int rank = 0; rank < size; rank++) {
    training *run = all->runs[rank] = make();
    run->options.group = wt_group_create(wt_server_rendezvous(all->servers[rank]), TIMEOUT, &last_status);
    training_start(run);
  }
  return all;
}

static void crew_destroy(crew *all) {
  for (int rank = 0; rank < all->size; rank++) {
    wt_group *group = all->runs[rank]->options.group;
    training_destroy(all->runs[rank]);
    wt_group_destroy(group);
    wt_server_destroy(all->servers[rank]);
    CHECK(strcmp(all->network->ends[rank].calls, "init init-link start stop join delete-link delete") == 0);
  }
}

static void catch_up(crew *all) {
  for (bool waits = true; waits;) {
    waits = false;
    for (int rank = 0; rank < all->size; rank++) {
      const wt_outcome outcome = wt_trainer_catch_up(all->runs[rank]->trainer, &last_status);
      CHECK(outcome == WT_DONE || outcome == WT_NEEDS_PEER);
      waits |= outcome == WT_NEEDS_PEER;
    }
  }
}

static bool is_final(wt_outcome outcome) {
  return outcome == WT_DONE || outcome == WT_FAILED || outcome == WT_CANCELLED || outcome == WT_STOPPED;
}

// Advances the first `count` replicas a tile at a time, in a random order, until each has ended or can only wait.
// Replica 0 goes no further than `last_step`.
static void advance(crew *all, int count, int last_step) {
  for (int rank = 0; rank < count; rank++) {
    all->outcomes[rank] = WT_PAUSED;
  }
  for (int idle_turns = 0; idle_turns < 200; idle_turns++) {
    const int rank = random_below(count);
    wt_trainer *trainer = all->runs[rank]->trainer;
    if (!is_final(all->outcomes[rank]) && (rank > 0 || trainer->progress.step < last_step)) {
      all->outcomes[rank] = wt_trainer_advance(trainer, AT_ONCE, &all->statuses[rank]);
      idle_turns = all->outcomes[rank] == WT_NEEDS_PEER ? idle_turns : 0;
    }
  }
}

static bool has_failed(crew *all, int rank, const char *words) {
  last_status = all->statuses[rank];
  return all->outcomes[rank] == WT_FAILED && failed_with(WT_NETWORK, words);
}

static void copy_weights(training *to, const training *from) {
  for (int i = 0; i < from->net.parameter_count; i++) {
    memcpy(values_of(to->net.parameters[i]), values_of(from->net.parameters[i]),
           wt_parameter_bytes(from->net.parameters[i]));
  }
}

static void test_like_one_trainer(const char *name, run_maker make, int size) {
  begin_case("%s on %d replicas", name, size);
  crew *all = crew_create(make, size);
  training *alone = make();
  copy_weights(alone, all->runs[0]);
  training_start(alone);
  train_to_end(alone, NEVER);
  catch_up(all);
  advance(all, size, INT32_MAX);

  for (int rank = 0; rank < size; rank++) {
    CHECK(all->outcomes[rank] == WT_DONE && fingerprint(all->runs[rank]) == fingerprint(all->runs[0]));
  }
  for (int i = 0; i < alone->net.parameter_count; i++) {
    const float *expected = values_of(alone->net.parameters[i]);
    const float *actual = values_of(all->runs[0]->net.parameters[i]);
    for (int at = 0; at < wt_elements(&alone->net.parameters[i]->shape); at++) {
      CHECK(is_close(actual[at], expected[at], 1e-5));
    }
  }
  const wt_epoch *expected = wt_trainer_history(alone->trainer);
  const wt_epoch *actual = wt_trainer_history(all->runs[0]->trainer);
  CHECK(is_close(actual[1].training.loss, expected[1].training.loss, 1e-5));
  CHECK(!alone->trainer->validator || is_close(actual[1].validation.loss, expected[1].validation.loss, 1e-5));

  for (int rank = 0; rank < size; rank++) {
    CHECK(wt_group_leave(all->runs[rank]->options.group, WT_OK, "") == (rank < size - 1 ? WT_NEEDS_PEER : WT_DONE));
  }
  CHECK(wt_group_leave(all->runs[0]->options.group, WT_OK, "") == WT_DONE);
  training_destroy(alone);
  crew_destroy(all);
}

static training *remote_classifier(void) {
  return classifier_create_on(&REMOTE_BACKEND);
}

// Replica 0 has a step behind it and there are more replicas than some batches have samples, so that weights, moments,
// statistics and gradients all travel, and idle replicas clear their sums.
static uint64_t train_together(run_maker make) {
  training *alone = make();
  training_start(alone);
  CHECK(next_event(alone, NEVER) == WT_STEP);
  const checkpoint saved = save_run(alone);

  crew *all = crew_create(make, 3);
  wt_checkpoint_manager *manager = wt_checkpoint_manager_create(&last_status);
  CHECK(wt_trainer_attach(all->runs[0]->trainer, manager, &last_status));
  CHECK(wt_checkpoint_restore(manager, "ckpt-1", saved.files, saved.count, &last_status));
  catch_up(all);
  advance(all, 3, INT32_MAX);
  const uint64_t result = fingerprint(all->runs[2]);
  CHECK(all->outcomes[2] == WT_DONE && result == fingerprint(all->runs[0]));
  crew_destroy(all);
  wt_checkpoint_manager_destroy(manager);
  return result;
}

static void test_remote_backend(void) {
  begin_case("replicas whose tensors the host cannot address");
  CHECK(train_together(remote_classifier) == train_together(classifier_create));
}

static void test_stop(int last_step) {
  begin_case("replica 0 leaves after step %d", last_step);
  crew *all = crew_create(classifier_create, 3);
  catch_up(all);
  advance(all, 3, last_step);
  CHECK(wt_group_leave(all->runs[0]->options.group, WT_OK, "") == WT_NEEDS_PEER);
  advance(all, 3, last_step);
  for (int rank = 1; rank < 3; rank++) {
    CHECK(all->outcomes[rank] == WT_STOPPED && fingerprint(all->runs[rank]) == fingerprint(all->runs[0]));
  }
  crew_destroy(all);
}

static void test_cancel(void) {
  begin_case("a cancel");
  crew *all = crew_create(classifier_create, 3);
  catch_up(all);
  advance(all, 3, 1);
  const uint64_t before = fingerprint(all->runs[0]);
  all->runs[1]->cancel_at = all->runs[1]->polls + 5;
  advance(all, 3, INT32_MAX);
  CHECK(all->outcomes[1] == WT_CANCELLED && all->outcomes[0] == WT_NEEDS_PEER);
  CHECK(wt_group_leave(all->runs[1]->options.group, WT_NETWORK, "Bored.") == WT_DONE);
  advance(all, 1, INT32_MAX);
  CHECK(has_failed(all, 0, "Replica 1 ended the run: Bored.") && fingerprint(all->runs[0]) == before);
  crew_destroy(all);
}

static void test_stall(void) {
  begin_case("a stall");
  crew *all = crew_create(classifier_create, 2);
  catch_up(all);
  advance(all, 1, INT32_MAX);
  CHECK(all->outcomes[0] == WT_NEEDS_PEER && wt_rendezvous_expire(wt_server_rendezvous(all->servers[0])) == TIMEOUT);
  test_clock = TIMEOUT;
  wt_rendezvous_expire(wt_server_rendezvous(all->servers[0]));
  test_clock = 0;
  advance(all, 1, INT32_MAX);
  CHECK(has_failed(all, 0, "Replica 1 did not send \"statistics\""));
  crew_destroy(all);
}

static void test_spoiled_message(const char *tensor, int kept_bytes) {
  begin_case("\"%s\" with %d bytes kept", tensor, kept_bytes);
  crew *all = crew_create(classifier_create, 2);
  catch_up(all);
  advance(all, 2, 1);
  const uint64_t before = fingerprint(all->runs[0]);
  all->network->spoiled_tensor = tensor;
  all->network->kept_bytes = kept_bytes;
  advance(all, 2, INT32_MAX);
  CHECK(has_failed(all, 0, "malformed message from replica 1") ||
        has_failed(all, 1, "malformed message from replica 0"));
  CHECK(fingerprint(all->runs[0]) == before && fingerprint(all->runs[1]) == before);
  crew_destroy(all);
}

int main(void) {
  for (int size = 1; size <= MOST_REPLICAS; size++) {
    test_like_one_trainer("the classifier", classifier_with_sgd, size);
  }
  test_like_one_trainer("ranged inputs", ranged_inputs, 3);
  test_remote_backend();
  test_stop(1);
  test_stop(3); // which ends an epoch
  test_cancel();
  test_stall();
  const char *tensors[] = {"statistics", "tally", "gradients", "sums"};
  for (int i = 0; i < 4; i++) {
    test_spoiled_message(tensors[i], -1);
    test_spoiled_message(tensors[i], 0);
    test_spoiled_message(tensors[i], 16);
  }
}
