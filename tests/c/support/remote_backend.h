// A backend that behaves as a separate device would. Its handles are numbers and no addresses, and the host sees only
// copies, which are spoiled as soon as they may be. The arithmetic is the CPU's, so results must have the same bits.
#pragma once

#include "backend/backend.h"

extern const wt_backend REMOTE_BACKEND;

// How many blocks are allocated and not yet released.
int remote_blocks(void);
