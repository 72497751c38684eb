// How often each token is chosen, under each rule.
#include "tests/c/support/check.h"
#include "train/sampler.h"

enum {
  VOCABULARY = 6,
  DRAWS = 4000
};

static const double CHANCES[VOCABULARY] = {0.1, 0.4, 0.05, 0.25, 1e-30, 0.2};

// `weights` are in proportion to the chances expected. A token of weight 0 must never come.
static void check_draws(wt_sampling rules, const double *weights) {
  begin_case("temperature %g, topK %d, topP %g", rules.temperature, rules.top_k, rules.top_p);
  CHECK(wt_sampling_check(&rules, &last_status));
  wt_sampler sampler = {rules, VOCABULARY, zeroed(VOCABULARY * sizeof(int))};
  const int32_t text[8] = {0};
  int counts[VOCABULARY] = {0};
  for (int draw = 0; draw < DRAWS; draw++) {
    float logits[VOCABULARY];
    for (int token = 0; token < VOCABULARY; token++) {
      logits[token] = (float)(200 + log(CHANCES[token]));
    }
    const int seed = draw / 8;
    sampler.rules.seed = seed;
    counts[wt_sampler_choose(&sampler, logits, text, draw % 8)]++;
  }
  double total = 0;
  for (int token = 0; token < VOCABULARY; token++) {
    total += weights[token];
  }
  for (int token = 0; token < VOCABULARY; token++) {
    const double chance = weights[token] / total;
    CHECK(is_close(counts[token], DRAWS * chance, 4 * sqrt(DRAWS * chance * (1 - chance))));
  }
}

static void test_top_k_of_many(void) {
  begin_case("topK draws each of the likeliest, and no other");
  enum {
    WORDS = 1001,
    KEPT = 13
  };
  wt_sampler sampler = {{1, 1e6, KEPT, 1}, WORDS, zeroed(WORDS * sizeof(int))};
  float *logits = poisoned_floats(WORDS);
  unsigned seen = 0;
  for (int draw = 0; draw < 200; draw++) {
    for (int token = 0; token < WORDS; token++) {
      logits[token] = (float)-((token * 379 + draw) % WORDS);
    }
    sampler.rules.seed = draw;
    const int place = (wt_sampler_choose(&sampler, logits, NULL, 0) * 379 + draw) % WORDS;
    CHECK(place < KEPT);
    seen |= 1U << place;
  }
  CHECK(seen == (1U << KEPT) - 1);
}

static void test_repetition_penalty(void) {
  begin_case("a repeated token is penalized once, whatever its sign");
  const wt_sampler sampler = {{2, 0, 0, 1}, 3, zeroed(3 * sizeof(int))};
  const int32_t text[] = {0, 0, 0};
  CHECK(wt_sampler_choose(&sampler, (float[]){4, 2.1F, 0}, text, 3) == 1);
  CHECK(wt_sampler_choose(&sampler, (float[]){4, 1.9F, 0}, text, 3) == 0);
  CHECK(wt_sampler_choose(&sampler, (float[]){-1, -9, -1.9F}, text, 3) == 2);
  CHECK(wt_sampler_choose(&sampler, (float[]){-1, -9, -2.1F}, text, 3) == 0);
}

static bool refuses(wt_sampling rules, const char *name) {
  return !wt_sampling_check(&rules, &last_status) && failed_with(WT_INVALID_ARGUMENT, name);
}

int main(void) {
  const double *const likeliest = (double[VOCABULARY]){0, 1};
  check_draws((wt_sampling){1, 1, 0, 1}, CHANCES);
  check_draws((wt_sampling){1, 1, 100, 1}, CHANCES);
  check_draws((wt_sampling){1, 0.5, 0, 1}, (double[]){0.01, 0.16, 0.0025, 0.0625, 0, 0.04});
  check_draws((wt_sampling){1, 1, 2, 1}, (double[]){0, 0.4, 0, 0.25, 0, 0});
  check_draws((wt_sampling){1, 1, 0, 0.7}, (double[]){0, 0.4, 0, 0.25, 0, 0.2});
  // topP is a share of what topK has left.
  check_draws((wt_sampling){1, 1, 3, 0.7}, (double[]){0, 0.4, 0, 0.25, 0, 0});
  check_draws((wt_sampling){1, 0, 0, 1}, likeliest);
  check_draws((wt_sampling){1, 1e-300, 0, 1}, likeliest);
  check_draws((wt_sampling){1, 1, 1, 1}, likeliest);
  check_draws((wt_sampling){1, 1, 0, 0}, likeliest);
  check_draws((wt_sampling){1, 1, 3, 0}, likeliest);
  test_top_k_of_many();
  test_repetition_penalty();

  begin_case("bad rules");
  CHECK(refuses((wt_sampling){0, 1, 0, 1}, "repetitionPenalty"));
  CHECK(refuses((wt_sampling){1, -1, 0, 1}, "temperature") && refuses((wt_sampling){1, INFINITY, 0, 1}, "temperature"));
  CHECK(refuses((wt_sampling){1, 1, -1, 1}, "topK"));
  CHECK(refuses((wt_sampling){1, 1, 0, 1.5}, "topP") && refuses((wt_sampling){1, 1, 0, NAN}, "topP"));
  CHECK(refuses((wt_sampling){1, 1, 0, 1, 1e30}, "seed"));
}
