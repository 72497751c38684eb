// Server factories, the life cycle of servers, and the rendezvous.
#include "tests/c/support/loopback.h"

#include <string.h>

typedef struct {
  int calls;
  char text[64]; // the data, or the start of the failure's message
  wt_code code;
} inbox;

static void take(void *context, const wt_key *key, const void *data, size_t size, const wt_status *failure) {
  inbox *box = context;
  box->calls++;
  box->code = failure ? failure->code : WT_OK;
  memcpy(box->text, failure ? failure->message : data, failure ? sizeof box->text - 1 : size);
}

static inbox *receive(wt_server *server, wt_key key, double deadline) {
  inbox *box = zeroed(sizeof *box);
  wt_rendezvous_receive(wt_server_rendezvous(server), &key, deadline, (wt_receiver){take, box});
  return box;
}

static bool send(wt_server *server, wt_key key, const char *text) {
  return wt_rendezvous_send(wt_server_rendezvous(server), &key, text, strlen(text), &last_status);
}

static bool got(const inbox *box, wt_code code, const char *words) {
  return box->calls == 1 && box->code == code && strstr(box->text, words);
}

static wt_server *create_server(loopback *network, int rank) {
  wt_server_registry *registry = wt_server_registry_create(&last_status);
  CHECK(loopback_register(network, registry, "loopback"));
  wt_server *server = wt_server_create(registry, &(wt_server_definition){network->protocol, rank, 3}, &last_status);
  wt_server_registry_destroy(registry);
  return server;
}

static void test_registry(void) {
  begin_case("registry");
  loopback *first = loopback_create("one");
  loopback *second = loopback_create("two");
  wt_server_registry *registry = wt_server_registry_create(&last_status);
  CHECK(loopback_register(first, registry, "first") && loopback_register(second, registry, "second"));
  CHECK(!loopback_register(second, registry, "first") && failed_with(WT_ALREADY_EXISTS, "\"first\""));

  CHECK(!wt_server_create(registry, &(wt_server_definition){"three", 0, 2}, &last_status));
  CHECK(failed_with(WT_NOT_FOUND, "protocol \"three\". The registered types are: \"first\", \"second\"."));
  CHECK(!wt_server_create(registry, &(wt_server_definition){"two", 2, 2}, &last_status));
  CHECK(failed_with(WT_INVALID_ARGUMENT, "no rank 2"));
  wt_server_destroy(wt_server_create(registry, &(wt_server_definition){"two", 1, 2}, &last_status));
  CHECK(strcmp(second->ends[1].calls, "init init-link delete-link delete") == 0 && !first->ends[1].calls[0]);
  wt_server_registry_destroy(registry);

  CHECK(!wt_server_factory_create(&(wt_server_functions){0}, &(wt_rendezvous_builder){0}, NULL, &last_status));
  CHECK(failed_with(WT_INVALID_ARGUMENT, "every one of its functions"));
}

static void test_life_cycle(const char *failing_call, const char *expected) {
  begin_case("life cycle with a failing %s", failing_call);
  loopback *network = loopback_create("loop");
  network->failing_call = failing_call;
  wt_server *server = create_server(network, 0);
  const bool is_clean = server && wt_server_start(server, &last_status) && wt_server_stop(server, &last_status) &&
                        wt_server_join(server, &last_status);
  CHECK(strcmp(failing_call, "nothing") == 0 ? is_clean : failed_with(WT_NETWORK, "The cable is cut."));
  wt_server_destroy(server);
  CHECK(strcmp(network->ends[0].calls, expected) == 0);
}

static void test_calls_out_of_order(void) {
  begin_case("calls out of order");
  wt_server *server = create_server(loopback_create("loop"), 0);
  CHECK(wt_server_start(server, &last_status));
  CHECK(!wt_server_start(server, &last_status) && failed_with(WT_INVALID_ARGUMENT, "only once"));
  CHECK(!wt_server_join(server, &last_status) && failed_with(WT_INVALID_ARGUMENT, "stopped before"));
  wt_server_destroy(server);
}

static void test_matching(void) {
  begin_case("matching");
  loopback *network = loopback_create("loop");
  wt_server *servers[] = {create_server(network, 0), create_server(network, 1), create_server(network, 2)};
  // Each differs from the first in one part.
  const wt_key keys[] = {{0, 1, 5, "a"}, {2, 1, 5, "a"}, {0, 2, 5, "a"}, {0, 1, 6, "a"}, {0, 1, 5, "b"}};
  const char *texts[] = {"first", "source", "destination", "step", "tensor"};
  inbox *boxes[5];
  for (int i = 0; i < 5; i++) {
    boxes[i] = receive(servers[keys[i].destination], keys[i], NEVER);
  }
  for (int i = 4; i >= 0; i--) {
    CHECK(boxes[i]->calls == 0 && send(servers[keys[i].source], keys[i], texts[i]) && got(boxes[i], WT_OK, texts[i]));
  }
  for (int i = 0; i < 5; i++) {
    CHECK(send(servers[keys[i].source], keys[i], texts[i]));
  }
  CHECK(!send(servers[0], keys[0], "again") && failed_with(WT_ALREADY_EXISTS, "sent twice"));
  for (int i = 0; i < 5; i++) {
    CHECK(got(receive(servers[keys[i].destination], keys[i], NEVER), WT_OK, texts[i]));
  }
  CHECK(network->fetches == 10);

  const inbox *waiting = receive(servers[1], keys[0], NEVER);
  CHECK(got(receive(servers[1], keys[0], NEVER), WT_ALREADY_EXISTS, "asked for twice") && waiting->calls == 0);
  CHECK(got(receive(servers[2], keys[0], NEVER), WT_INVALID_ARGUMENT, "no part"));
  CHECK(!send(servers[0], (wt_key){0, 3, 0, "a"}, "") && failed_with(WT_INVALID_ARGUMENT, "no part"));
  for (int i = 0; i < 3; i++) {
    CHECK(wt_server_start(servers[i], &last_status));
    wt_server_destroy(servers[i]);
  }
}

typedef enum {
  ABORT,
  CANCEL,
  TIME_OUT,
  STOP,
  FAILED_FETCH,
  ENDINGS
} ending;

static void end_by(ending how, wt_server *server) {
  wt_rendezvous *rendezvous = wt_server_rendezvous(server);
  if (how == ABORT) {
    wt_rendezvous_abort(rendezvous, &(wt_status){WT_NETWORK, "The line is down."});
  } else if (how == CANCEL) {
    wt_cancellation *cancellation = wt_cancellation_create(&last_status);
    CHECK(wt_cancellation_register(cancellation, wt_rendezvous_cancel, rendezvous, &last_status));
    wt_cancellation_cancel(cancellation);
    wt_cancellation_destroy(cancellation);
  } else if (how == TIME_OUT) {
    test_clock = 100;
    CHECK(wt_rendezvous_expire(rendezvous) == NEVER);
    test_clock = 0;
  } else if (how == STOP) {
    CHECK(wt_server_stop(server, &last_status));
  } else {
    CHECK(got(receive(server, (wt_key){2, 0, 0, "absent"}, NEVER), WT_NETWORK, "Nobody"));
  }
}

static void test_pending_receives_fail_once(ending first) {
  begin_case("ending %d", first);
  const char *words[ENDINGS] = {"is down", "has left", "Replica 1 did not send \"soon\"", "has left", "Nobody"};
  loopback *network = loopback_create("loop");
  wt_server *server = create_server(network, 0);
  wt_server *peer = create_server(network, 1);
  CHECK(wt_server_start(server, &last_status) && send(server, (wt_key){0, 1, 0, "unclaimed"}, "left over"));
  inbox *boxes[] = {receive(server, (wt_key){1, 0, 0, "late"}, 200), receive(server, (wt_key){1, 0, 0, "soon"}, 100),
                    receive(server, (wt_key){0, 1, 0, "own"}, NEVER), NULL};
  CHECK(wt_rendezvous_expire(wt_server_rendezvous(server)) == 100 && boxes[1]->calls == 0);

  end_by(first, server);
  for (ending again = ABORT; again < FAILED_FETCH; again++) {
    end_by(again, server);
  }
  CHECK(send(peer, (wt_key){1, 0, 0, "late"}, "too late"));
  CHECK(!send(server, (wt_key){0, 1, 0, "own"}, "too late") && failed_with(WT_NETWORK, words[first]));
  boxes[3] = receive(server, (wt_key){1, 0, 0, "afterwards"}, NEVER);
  wt_server_destroy(peer);
  wt_server_destroy(server);
  for (int i = 0; i < 4; i++) {
    CHECK(got(boxes[i], WT_NETWORK, words[first]));
  }
}

int main(void) {
  test_registry();
  const char *whole = "init init-link start stop join delete-link delete";
  test_life_cycle("nothing", whole);
  test_life_cycle("init", "init");
  test_life_cycle("init-link", "init init-link delete");
  test_life_cycle("start", whole);
  test_life_cycle("stop", whole);
  test_life_cycle("join", whole);
  test_calls_out_of_order();
  test_matching();
  for (ending first = ABORT; first < ENDINGS; first++) {
    test_pending_receives_fail_once(first);
  }
}
