// Finds the ops that need not compute the padding at the end of a sample, since no output depends on it.
#pragma once

#include "graph/graph.h"

// Sets `skips_padding` and `is_mask` in `values`, a copy of the graph's. `calls` are what the shape rules say of them.
void wt_mark_padding(wt_value *values, const wt_call *calls, const wt_graph *graph);

// Raises each sample's length to take in the last row that `mask` lets count.
void wt_lengthen_to_mask(int *lengths, const wt_tensor *mask, const void *values);
