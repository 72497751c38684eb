// A transport between replicas in one process, made from the public interface alone. It notes every call.
#pragma once

#include "tests/c/support/check.h"

enum {
  MOST_REPLICAS = 4
};

typedef struct loopback loopback;

typedef struct {
  loopback *network;
  wt_rendezvous *rendezvous;
  char calls[256]; // of the life cycle, with spaces between them
} loopback_end;

struct loopback {
  const char *protocol;
  loopback_end ends[MOST_REPLICAS];
  int fetches;
  const char *failing_call;
  // The messages of this tensor are spoiled: cut to `kept_bytes`, or with a bit flipped if that is negative.
  const char *spoiled_tensor;
  int kept_bytes;
};

// Both last until the next case.
loopback *loopback_create(const char *protocol);
// The factory's own handle is destroyed before this returns.
bool loopback_register(loopback *network, wt_server_registry *registry, const char *type);
