// Server factories, their registry, and the life cycle of a server.
#include "distributed/rendezvous.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wt_server_factory {
  wt_server_functions functions;
  wt_rendezvous_builder builder;
  void *context;
};

typedef struct {
  char *type;
  wt_server_factory factory;
} registration;

struct wt_server_registry {
  registration *entries;
  int count;
  int capacity;
};

typedef enum {
  NEW,
  STARTED,
  STOPPED,
  JOINED
} server_state;

struct wt_server {
  wt_server_functions functions;
  void *context; // what `init` made
  server_state state;
  wt_rendezvous rendezvous;
};

wt_server_factory *wt_server_factory_create(const wt_server_functions *functions, const wt_rendezvous_builder *builder,
                                            void *context, wt_status *status) {
  if (!(functions->accept && functions->init && functions->start && functions->stop && functions->join &&
        functions->delete_server && builder->init && builder->receive_from_remote_async && builder->delete_link)) {
    wt_fail(status, WT_INVALID_ARGUMENT, "A server factory needs every one of its functions.");
    return NULL;
  }
  wt_server_factory *factory = wt_allocate(sizeof *factory, "a server", status);
  if (factory) {
    *factory = (wt_server_factory){*functions, *builder, context};
  }
  return factory;
}

void wt_server_factory_destroy(wt_server_factory *factory) {
  free(factory);
}

wt_server_registry *wt_server_registry_create(wt_status *status) {
  return wt_allocate(sizeof(wt_server_registry), "a server", status);
}

void wt_server_registry_destroy(wt_server_registry *registry) {
  if (!registry) {
    return;
  }
  for (int i = 0; i < registry->count; i++) {
    free(registry->entries[i].type);
  }
  free(registry->entries);
  free(registry);
}

bool wt_server_register_factory(wt_server_registry *registry, const char *type, const wt_server_factory *factory,
                                wt_status *status) {
  for (int i = 0; i < registry->count; i++) {
    if (strcmp(registry->entries[i].type, type) == 0) {
      return wt_fail(status, WT_ALREADY_EXISTS, "The server type \"%s\" is already registered.", type);
    }
  }
  const bool has_room =
      wt_reserve((void *)&registry->entries, &registry->capacity, registry->count + 1, sizeof(registration), status);
  char *name = has_room ? wt_copy_string(type, status) : NULL;
  if (name) {
    registry->entries[registry->count++] = (registration){name, *factory};
  }
  return name != NULL;
}

static const wt_server_factory *find_factory(const wt_server_registry *registry, const char *protocol,
                                             wt_status *status) {
  char types[sizeof status->message] = "";
  for (int i = 0; i < registry->count; i++) {
    const registration *entry = &registry->entries[i];
    if (entry->factory.functions.accept(entry->factory.context, protocol)) {
      return &entry->factory;
    }
    const size_t used = strlen(types);
    snprintf(types + used, sizeof types - used, "%s\"%s\"", i > 0 ? ", " : "", entry->type);
  }
  wt_fail(status, WT_NOT_FOUND, "No server factory accepts the protocol \"%s\". The registered types are: %s.",
          protocol, registry->count > 0 ? types : "none");
  return NULL;
}

wt_server *wt_server_create(const wt_server_registry *registry, const wt_server_definition *definition,
                            wt_status *status) {
  if (definition->rank < 0 || definition->rank >= definition->size) {
    wt_fail(status, WT_INVALID_ARGUMENT, "A group of %d has no rank %d.", definition->size, definition->rank);
    return NULL;
  }
  const wt_server_factory *factory = find_factory(registry, definition->protocol, status);
  wt_server *server = factory ? wt_allocate(sizeof *server, "a server", status) : NULL;
  if (!server) {
    return NULL;
  }
  server->functions = factory->functions;
  wt_rendezvous *rendezvous = &server->rendezvous;
  rendezvous->rank = definition->rank;
  rendezvous->size = definition->size;
  rendezvous->builder = factory->builder;
  if (server->functions.init(factory->context, definition, &server->context, status)) {
    if (factory->builder.init(server->context, rendezvous, &rendezvous->link, status)) {
      return server;
    }
    server->functions.delete_server(server->context);
  }
  free(server);
  return NULL;
}

wt_rendezvous *wt_server_rendezvous(wt_server *server) {
  return &server->rendezvous;
}

bool wt_server_start(wt_server *server, wt_status *status) {
  if (server->state != NEW) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "A server can be started only once.");
  }
  server->state = STARTED;
  return server->functions.start(server->context, status);
}

bool wt_server_stop(wt_server *server, wt_status *status) {
  wt_rendezvous_cancel(&server->rendezvous);
  if (server->state != STARTED) {
    server->state = server->state == NEW ? JOINED : server->state;
    return true;
  }
  server->state = STOPPED;
  return server->functions.stop(server->context, status);
}

bool wt_server_join(wt_server *server, wt_status *status) {
  if (server->state == STARTED) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "A server must be stopped before it is joined.");
  }
  if (server->state != STOPPED) {
    return true;
  }
  server->state = JOINED;
  return server->functions.join(server->context, status);
}

void wt_server_destroy(wt_server *server) {
  if (!server) {
    return;
  }
  wt_status ignored;
  wt_server_stop(server, &ignored);
  wt_server_join(server, &ignored);
  server->rendezvous.builder.delete_link(server->rendezvous.link);
  server->functions.delete_server(server->context);
  free(server);
}
