// Which samples a run validates on. Copies of an example stay together, or the figures would be those of training, and
// every label keeps an example to be learned from.
#include "train/hold_out.h"

#include "base/random.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

// What is known of a sample. An example is known by the first of its samples.
typedef struct {
  int example;
  int copies; // how many samples the example has, or HELD once they are chosen
} membership;

enum {
  HELD = -1
};

typedef struct {
  const wt_samples *samples;
  const wt_train_options *options;
  int count;
  membership *of;
} census;

static void hash_samples(const census *all, uint64_t *hashes) {
  const wt_train_options *options = all->options;
  for (int i = 0; options->example_column_count == 0 && i < all->count; i++) {
    hashes[i] = i;
  }
  for (int c = 0; c < options->example_column_count; c++) {
    const wt_column *column = wt_samples_column(all->samples, options->example_columns[c]);
    for (int i = 0; column && i < all->count; i++) {
      hashes[i] = wt_hash(column->records[i].data, (size_t)wt_record_bytes(&column->records[i]), hashes[i]);
    }
  }
}

// Samples are copies if their hashes are the same. `table` has two empty slots for each.
static void find_copies(const census *all, const uint64_t *hashes, int *table) {
  const size_t slots = 2 * (size_t)all->count;
  for (int i = 0; i < all->count; i++) {
    size_t slot = hashes[i] % slots;
    while (table[slot] > 0 && hashes[table[slot] - 1] != hashes[i]) {
      slot = (slot + 1) % slots;
    }
    table[slot] = table[slot] > 0 ? table[slot] : i + 1;
    all->of[i].example = table[slot] - 1;
    all->of[all->of[i].example].copies++;
  }
}

// Samples without a label count as one more class, so that some of them are trained on too.
static int class_of(const census *all, int sample) {
  const wt_train_options *options = all->options;
  const int label = wt_sample_label(all->samples, options, sample);
  return label >= 0 ? label : options->class_count;
}

// Takes examples from the end of `order` while they fit. If none does, it takes the smallest.
static int choose(const census *all, const int *order, int *examples_left) {
  for (int i = 0; i < all->count; i++) {
    examples_left[class_of(all, i)] += all->of[i].example == i ? 1 : 0;
  }
  int held = 0;
  membership *smallest = NULL;
  for (int place = all->count; place-- > 0 && held < all->options->held_out;) {
    membership *example = &all->of[all->of[order[place]].example];
    int *left = &examples_left[class_of(all, order[place])];
    if (example->copies == HELD || *left == 1) {
      continue;
    }
    if (held + example->copies <= all->options->held_out) {
      held += example->copies;
      example->copies = HELD;
      --*left;
    } else if (!smallest || example->copies < smallest->copies) {
      smallest = example;
    }
  }
  if (held == 0 && smallest) {
    held = smallest->copies;
    smallest->copies = HELD;
  }
  return held;
}

// Neither side changes its order.
static void move_held_to_end(const census *all, int *order, int *spare) {
  int kept = 0;
  int held = 0;
  for (int place = 0; place < all->count; place++) {
    const int sample = order[place];
    *(all->of[all->of[sample].example].copies == HELD ? &spare[held++] : &order[kept++]) = sample;
  }
  memcpy(order + kept, spare, held * sizeof(int));
}

int wt_hold_out(int *order, const wt_samples *samples, const wt_train_options *options, wt_status *status) {
  const int count = wt_samples_count(samples);
  // Data is often sorted by label, so the last samples are held out only if the caller's order is to be kept. The draw
  // ignores the seed, so that every run on the same data holds out the same samples.
  if (options->shuffle) {
    wt_random_shuffle(order, count, 1, WT_STREAM_HOLD_OUT);
  }
  if (options->resumes_version_1) {
    return options->held_out;
  }
  const double bytes = (double)count * (sizeof(uint64_t) + sizeof(membership) + 2 * sizeof(int));
  uint64_t *hashes = wt_allocate(bytes + (options->class_count + 1.0) * sizeof(int), "the split", status);
  if (!hashes) {
    return 0;
  }
  const census all = {samples, options, count, (membership *)(hashes + count)};
  int *table = (int *)(all.of + count);
  hash_samples(&all, hashes);
  find_copies(&all, hashes, table);
  const int held = choose(&all, order, table + 2 * (size_t)count);
  move_held_to_end(&all, order, table);
  free(hashes);
  if (held == 0) {
    wt_fail(
        status, WT_INVALID_ARGUMENT,
        "validation has nothing to hold out: no label has two examples that differ. Add examples, or leave it out.");
  }
  return held;
}

int wt_held_out_count(const wt_samples *samples, const wt_train_options *options, wt_status *status) {
  int *order = wt_samples_indices(samples, status);
  const int held = order ? wt_hold_out(order, samples, options, status) : 0;
  free(order);
  return held;
}
