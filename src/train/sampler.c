#include "train/sampler.h"

#include "base/integers.h"
#include "base/random.h"
#include "kernels_simd/vector.h"

#include <math.h>
#include <string.h>

static bool expect(bool holds, const char *name, const char *range, double value, wt_status *status) {
  return (holds && isfinite(value)) ||
         wt_fail(status, WT_INVALID_ARGUMENT, "%s must be %s, not %s.", name, range, wt_number_describe(value).text);
}

bool wt_sampling_check(const wt_sampling *rules, wt_status *status) {
  return expect(rules->repetition_penalty > 0, "repetitionPenalty", "above 0", rules->repetition_penalty, status) &&
         expect(rules->temperature >= 0, "temperature", "0 or more", rules->temperature, status) &&
         expect(rules->top_k >= 0, "topK", "0 or more", rules->top_k, status) &&
         expect(rules->top_p >= 0 && rules->top_p <= 1, "topP", "from 0 to 1", rules->top_p, status) &&
         expect(fabs(rules->seed) <= 0x1p53, "seed", "a safe integer", rules->seed, status);
}

// A token is penalized once, however often it has come.
static void penalize(const wt_sampler *sampler, float *logits, const int32_t *text, int length) {
  const float penalty = (float)sampler->rules.repetition_penalty;
  int *is_penalized = sampler->candidates;
  memset(is_penalized, 0, sampler->vocabulary * sizeof(int));
  for (int i = 0; i < length; i++) {
    const int token = text[i];
    if (token >= 0 && token < sampler->vocabulary && !is_penalized[token]) {
      logits[token] = logits[token] > 0 ? logits[token] / penalty : logits[token] * penalty;
      is_penalized[token] = 1;
    }
  }
}

// Restores a heap, heaviest first, whose top at `place` may be too light.
static void sift_down(int *heap, int size, int place, const float *weights) {
  const int token = heap[place];
  for (int child = 2 * place + 1; child < size; child = 2 * place + 1) {
    child += child + 1 < size && weights[heap[child + 1]] > weights[heap[child]];
    if (weights[heap[child]] <= weights[token]) {
      break;
    }
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = token;
}

// Moves the heaviest candidates to the end, the very heaviest last, until there are `most` or they weigh `enough`.
// Returns their weight. A heap spares sorting the many that are not needed.
static double rank(const wt_sampler *sampler, const float *weights, int most, double enough) {
  int *heap = sampler->candidates;
  for (int place = sampler->vocabulary / 2 - 1; place >= 0; place--) {
    sift_down(heap, sampler->vocabulary, place, weights);
  }
  double sum = 0;
  int size = sampler->vocabulary;
  do {
    const int heaviest = heap[0];
    heap[0] = heap[--size];
    sift_down(heap, size, 0, weights);
    heap[size] = heaviest;
    sum += weights[heaviest];
  } while (size > sampler->vocabulary - most && sum < enough);
  return sum;
}

// Adds up candidates from the end until they weigh `enough`, and returns the last one's place.
static int reach(const wt_sampler *sampler, const float *weights, double enough, double *sum) {
  int place = sampler->vocabulary;
  *sum = 0;
  do {
    *sum += weights[sampler->candidates[--place]];
  } while (place > 0 && (*sum < enough || *sum == 0));
  return place;
}

int wt_sampler_choose(const wt_sampler *sampler, float *logits, const int32_t *text, int length) {
  const wt_sampling *rules = &sampler->rules;
  const int vocabulary = sampler->vocabulary;
  penalize(sampler, logits, text, length);
  const int likeliest = wt_argmax(logits, vocabulary);
  if (rules->temperature == 0) {
    return likeliest;
  }

  const float largest = logits[likeliest];
  float *weights = logits;
  double total = 0;
  for (int token = 0; token < vocabulary; token++) {
    weights[token] = expf((float)((logits[token] - largest) / rules->temperature));
    total += weights[token];
    sampler->candidates[token] = token;
  }
  if (rules->top_k > 0) {
    total = rank(sampler, weights, wt_min(rules->top_k, vocabulary), INFINITY);
    reach(sampler, weights, rules->top_p * total, &total);
  } else if (rules->top_p < 1) {
    total = rank(sampler, weights, vocabulary, rules->top_p * total);
  }
  const uint64_t key = wt_random((uint64_t)(int64_t)rules->seed, WT_STREAM_SAMPLING);
  return sampler->candidates[reach(sampler, weights, wt_random_uniform(key, length) * total, &total)];
}
