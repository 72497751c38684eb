// A file whose bytes are in memory already.
#pragma once

#include "wasmtrain.h"

// The `read` of a `wt_file` whose context is its bytes.
void wt_read_memory(const wt_file *file, size_t offset, void *into, size_t size);
