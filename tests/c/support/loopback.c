#include "tests/c/support/loopback.h"

#include <stdio.h>
#include <string.h>

static bool note(loopback_end *end, const char *call, wt_status *status) {
  const size_t used = strlen(end->calls);
  snprintf(end->calls + used, sizeof end->calls - used, "%s%s", used > 0 ? " " : "", call);
  const bool fails = status && end->network->failing_call && strcmp(end->network->failing_call, call) == 0;
  if (fails) {
    *status = (wt_status){WT_NETWORK, "The cable is cut."};
  }
  return !fails;
}

static bool accept(void *network, const char *protocol) {
  return strcmp(((const loopback *)network)->protocol, protocol) == 0;
}

static bool init(void *context, const wt_server_definition *definition, void **server, wt_status *status) {
  loopback *network = context;
  network->ends[definition->rank].network = network;
  *server = &network->ends[definition->rank];
  return note(*server, "init", status);
}

static bool start(void *server, wt_status *status) {
  return note(server, "start", status);
}

static bool stop(void *server, wt_status *status) {
  return note(server, "stop", status);
}

static bool join(void *server, wt_status *status) {
  ((loopback_end *)server)->rendezvous = NULL;
  return note(server, "join", status);
}

static void delete_server(void *server) {
  note(server, "delete", NULL);
}

static bool init_link(void *server, wt_rendezvous *rendezvous, void **link, wt_status *status) {
  ((loopback_end *)server)->rendezvous = rendezvous;
  *link = server;
  return note(server, "init-link", status);
}

static void delete_link(void *link) {
  note(link, "delete-link", NULL);
}

// A failure at the source is not passed on, so the asker learns of it only from the group or its own time-out.
static void carry(void *context, const wt_key *key, const void *data, size_t size, const wt_status *failure) {
  const loopback_end *asker = context;
  const loopback *network = asker->network;
  if (failure || !asker->rendezvous) {
    return;
  }
  char *bytes = copy_of(data, size);
  if (network->spoiled_tensor && strcmp(network->spoiled_tensor, key->tensor) == 0) {
    bytes[0] = (char)(bytes[0] ^ (network->kept_bytes < 0));
    size = network->kept_bytes < 0 ? size : (size_t)network->kept_bytes;
  }
  wt_status ignored;
  wt_rendezvous_send(asker->rendezvous, key, bytes, size, &ignored);
}

static bool receive_from_remote_async(void *link, const wt_key *key, wt_status *status) {
  loopback_end *end = link;
  end->network->fetches++;
  wt_rendezvous *source = end->network->ends[key->source].rendezvous;
  if (!source) {
    *status = (wt_status){WT_NETWORK, "Nobody is there."};
    return false;
  }
  wt_rendezvous_receive(source, key, NEVER, (wt_receiver){carry, end});
  return true;
}

loopback *loopback_create(const char *protocol) {
  loopback *network = zeroed(sizeof *network);
  network->protocol = protocol;
  return network;
}

bool loopback_register(loopback *network, wt_server_registry *registry, const char *type) {
  const wt_server_functions functions = {accept, init, start, stop, join, delete_server};
  const wt_rendezvous_builder builder = {init_link, receive_from_remote_async, delete_link};
  wt_server_factory *factory = wt_server_factory_create(&functions, &builder, network, &last_status);
  CHECK(factory);
  const bool registered = wt_server_register_factory(registry, type, factory, &last_status);
  wt_server_factory_destroy(factory);
  return registered;
}
