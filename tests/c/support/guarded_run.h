// Runs a program so that a mistake in its use of memory cannot hide in the arena.
#pragma once

#include "backend/program.h"

typedef enum {
  TILES_IN_ORDER,
  TILES_REVERSED, // with a pause after each
} tile_order;

// Runs a program on the CPU that has begun and has its inputs. Scratch and every fresh buffer start as NaN, and
// AddressSanitizer reports a touch of any byte of the arena that the instruction under way has not declared.
void run_guarded(wt_program *program, tile_order order);
