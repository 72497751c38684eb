// Finds the ops that may compute once the tokens that every sample starts with, such as a system prompt.
#pragma once

#include "graph/graph.h"

// Sets `shares_prefix` and `is_ids` in `values`, a copy of the graph's. `calls` are what the shape rules say of them.
void wt_mark_prefixes(wt_value *values, const wt_call *calls, int count);

// How many ids all the samples have in common at their start, up to `most`.
int wt_common_prefix(const int32_t *ids, const wt_shape *shape, int most);
