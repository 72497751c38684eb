// Fusion: an op takes over the work of its neighbours, so that the tensors between them never exist, or are visited
// once.
#pragma once

#include "graph/graph.h"

// Makes `fused` a view of `graph` with values of its own, which the caller frees. Every value keeps its index, shape
// and meaning, apart from those that a single op reads: they may be gone, or hold what that op makes of them.
bool wt_graph_fuse(wt_graph *fused, const wt_graph *graph, bool training, wt_status *status);
