// The one file that knows about JavaScript. Most of wasmtrain.h is called from there as it is; this adds the host's
// callbacks, and flat argument lists for the functions that take structs. js/core/exports.ts declares the other side.
#include "base/status.h"

#include <malloc.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// libc has these, but strict C11 does not declare them.
size_t malloc_set_footprint_limit(size_t bytes);
void *sbrk(intptr_t increment);

#define HOST(name) __attribute__((import_module("host"), import_name(name)))

HOST("now") double host_now(void);
HOST("isFlagged") bool host_is_flagged(int call);
HOST("cancelled") void host_cancelled(int call);
HOST("save") void host_save(void *callback, const char *id, wt_content *content);
HOST("restore") void host_restore(void *callback, const char *id, const wt_file *file, size_t size);
HOST("read") void host_read(void *source, size_t offset, void *into, size_t size);
HOST("pow") double host_pow(double base, double exponent);
HOST("print") int host_print(char *out, size_t size, const char *format, va_list arguments);
HOST("transport") bool host_transport(int call, const void *argument);
HOST("received")
void host_received(void *ticket, const wt_key *key, const void *data, size_t size, const wt_status *failure);

double wt_now(void) {
  return host_now();
}

// The next three keep libc's own out of the link. With their tables, those would be a sixth of the download.
// NOLINTBEGIN(readability-*,bugprone-reserved-identifier,cert-*,misc-use-internal-linkage)
double pow(double base, double exponent) {
  return host_pow(base, exponent);
}

int vsnprintf(char *restrict out, size_t size, const char *restrict format, va_list arguments) {
  return host_print(out, size, format, arguments);
}

// Reduces angles beyond 4e8 for `sinf` and `cosf`. Floats that large are five turns apart, so any answer is as good.
int __rem_pio2_large(double *angle, double *remainder, int exponent, int pieces, int precision) {
  *remainder = 0;
  return 0;
}
// NOLINTEND(readability-*,bugprone-reserved-identifier,cert-*,misc-use-internal-linkage)

static void restore_in_host(void *callback, const char *id, const wt_file *file) {
  host_restore(callback, id, file, file->size);
}

static void read_from_host(const wt_file *file, size_t offset, void *into, size_t size) {
  host_read(file->context, offset, into, size);
}

// One call from the page. Its cancel flag lies in a small shared buffer of the page's own: were it in this memory, the
// page would keep the whole heap alive until its next garbage collection.
typedef struct {
  wt_executor *executor;
  wt_cancellation *cancellation;
  int id;
} wt_js_call;

static void tell_host_of_cancel(void *call) {
  host_cancelled(((const wt_js_call *)call)->id);
}

// The host has one transport at a time, and reports its failures itself, since they come later.
typedef enum {
  ACCEPT,
  INIT,
  INIT_LINK,
  START,
  RECEIVE,
  STOP,
  JOIN,
  DELETE_LINK,
  DELETE_SERVER
} transport_call;

static bool accept_in_host(void *factory, const char *protocol) {
  return host_transport(ACCEPT, factory);
}

static bool init_in_host(void *factory, const wt_server_definition *definition, void **server, wt_status *status) {
  return host_transport(INIT, NULL);
}

static bool init_link_in_host(void *server, wt_rendezvous *rendezvous, void **link, wt_status *status) {
  return host_transport(INIT_LINK, NULL);
}

static bool start_in_host(void *server, wt_status *status) {
  return host_transport(START, NULL);
}

static bool receive_in_host(void *link, const wt_key *key, wt_status *status) {
  return host_transport(RECEIVE, key);
}

static bool stop_in_host(void *server, wt_status *status) {
  return host_transport(STOP, NULL);
}

static bool join_in_host(void *server, wt_status *status) {
  return host_transport(JOIN, NULL);
}

static void delete_link_in_host(void *link) {
  host_transport(DELETE_LINK, NULL);
}

static void delete_server_in_host(void *server) {
  host_transport(DELETE_SERVER, NULL);
}

static bool register_host_factory(wt_server_registry *registry, const char *type, intptr_t place, wt_status *status) {
  const wt_server_functions functions = {accept_in_host, init_in_host, start_in_host,
                                         stop_in_host,   join_in_host, delete_server_in_host};
  const wt_rendezvous_builder builder = {init_link_in_host, receive_in_host, delete_link_in_host};
  void *context = (void *)place; // NOLINT(performance-no-int-to-ptr)
  wt_server_factory *factory = wt_server_factory_create(&functions, &builder, context, status);
  const bool registered = factory && wt_server_register_factory(registry, type, factory, status);
  wt_server_factory_destroy(factory);
  return registered;
}

#pragma GCC visibility push(default)

wt_status *wt_js_status(void) {
  static wt_status status;
  return &status;
}

void *wt_js_allocate(double bytes, wt_status *status) {
  return wt_allocate_tensor(bytes, "the data", status);
}

// NULL if the heap would have to grow.
void *wt_js_allocate_spare(double bytes) {
  malloc_set_footprint_limit(1);
  void *memory = bytes < INT32_MAX ? malloc((size_t)bytes) : NULL;
  malloc_set_footprint_limit(SIZE_MAX);
  return memory;
}

// The end of the last block that is in use.
char *wt_js_heap_end(void) {
  return (char *)sbrk(0) - (size_t)mallinfo().keepcost;
}

void wt_js_free(void *memory) {
  free(memory);
}

bool wt_js_is_cancelled(void *context) {
  const wt_js_call *call = context;
  return wt_cancellation_poll(call->cancellation) || host_is_flagged(call->id);
}

void wt_js_cancel(wt_js_call *call) {
  wt_cancellation_cancel(call->cancellation);
}

void wt_js_end_call(wt_js_call *call) {
  if (call) {
    wt_executor_destroy(call->executor);
    wt_cancellation_destroy(call->cancellation);
  }
  free(call);
}

wt_js_call *wt_js_begin_call(wt_pool *pool, int id, wt_status *status) {
  wt_js_call *call = wt_allocate(sizeof *call, "a call", status);
  if (!call) {
    return NULL;
  }
  call->id = id;
  call->executor = wt_executor_create(pool, wt_js_is_cancelled, call, status);
  call->cancellation = wt_cancellation_create(status);
  if (!call->executor || !call->cancellation ||
      !wt_cancellation_register(call->cancellation, tell_host_of_cancel, call, status)) {
    wt_js_end_call(call);
    return NULL;
  }
  return call;
}

wt_executor *wt_js_executor(const wt_js_call *call) {
  return call->executor;
}

wt_column *wt_js_add_images(wt_samples *samples, const char *name, int size, int resize_to, bool keep_edges,
                            bool stretch, bool bicubic, bool augment, const float *mean, const float *std,
                            wt_status *status) {
  const wt_image_options options = {
      size, resize_to, keep_edges, stretch, bicubic, augment, {mean[0], mean[1], mean[2]}, {std[0], std[1], std[2]},
  };
  return wt_samples_add_images(samples, name, &options, status);
}

wt_decoder *wt_js_decoder(const wt_graph *graph, const int32_t *prompt, int prompt_length, int max_new_tokens,
                          double repetition_penalty, double temperature, int top_k, double top_p, double seed,
                          wt_executor *executor, wt_status *status) {
  const wt_sampling sampling = {repetition_penalty, temperature, top_k, top_p, seed};
  return wt_decoder_create(graph, prompt, prompt_length, max_new_tokens, &sampling, executor, status);
}

bool wt_js_configure_optimizer(wt_optimizer *optimizer, double learning_rate, double weight_decay, double momentum,
                               bool nesterov, double beta1, double beta2, double epsilon, bool epsilon_hat,
                               wt_status *status) {
  const wt_optimizer_options options = {learning_rate, weight_decay, momentum, nesterov,
                                        beta1,         beta2,        epsilon,  epsilon_hat};
  return wt_optimizer_configure(optimizer, &options, status);
}

// Training options are made by this call, filled in by the setters after it, and freed with `wt_js_free`.
wt_train_options *wt_js_train_options(int total_steps, int batch_size, int accumulate, bool shuffle, bool per_weight,
                                      double clip_norm, int held_out, const wt_samples *validation, wt_status *status) {
  wt_train_options *options = wt_allocate(sizeof *options, "a trainer", status);
  if (options) {
    *options =
        (wt_train_options){total_steps, batch_size, accumulate, shuffle, per_weight, clip_norm, held_out, validation};
  }
  return options;
}

void wt_js_set_class_weights(wt_train_options *options, const char *label_column, const float *weights, int count) {
  options->label_column = label_column;
  options->class_weights = weights;
  options->class_count = count;
}

void wt_js_set_schedule(wt_train_options *options, wt_schedule_type type, int warmup_steps, double final_ratio,
                        double gamma, int step_size, const wt_schedule_point *points, int point_count) {
  options->schedule = (wt_schedule){type, warmup_steps, final_ratio, gamma, step_size, points, point_count};
}

void wt_js_set_early_stopping(wt_train_options *options, wt_watched watched, bool on_validation, int patience,
                              double min_delta, bool restore_best) {
  options->early_stopping = (wt_early_stopping){watched, on_validation, patience, min_delta, restore_best};
}

void wt_js_set_queue(wt_train_options *options, wt_queue *queue) {
  options->queue = queue;
}

void wt_js_set_group(wt_train_options *options, wt_group *group) {
  options->group = group;
}

// The host knows each factory by its place among the types.
wt_server *wt_js_server(const char *const *types, int count, const char *protocol, int rank, int size,
                        wt_status *status) {
  wt_server_registry *registry = wt_server_registry_create(status);
  bool is_whole = registry != NULL;
  for (int i = 0; is_whole && i < count; i++) {
    is_whole = register_host_factory(registry, types[i], i, status);
  }
  const wt_server_definition definition = {protocol, rank, size};
  wt_server *server = is_whole ? wt_server_create(registry, &definition, status) : NULL;
  wt_server_registry_destroy(registry);
  return server;
}

void wt_js_serve(wt_rendezvous *rendezvous, const wt_key *key, void *ticket) {
  wt_rendezvous_receive(rendezvous, key, INFINITY, (wt_receiver){host_received, ticket});
}

void wt_js_abort(wt_rendezvous *rendezvous, const char *message) {
  wt_status why;
  wt_fail(&why, WT_NETWORK, "%s", message);
  wt_rendezvous_abort(rendezvous, &why);
}

wt_queue *wt_js_queue(wt_samples *samples, wt_graph *graph, int train_samples, int valid_samples, int epochs,
                      double step_samples, wt_status *status) {
  const wt_queue_options options = {train_samples, valid_samples, epochs, step_samples};
  return wt_queue_create(samples, graph, &options, status);
}

bool wt_js_register_save(wt_checkpoint_manager *manager, const char *extension, void *callback, wt_save **late,
                         wt_status *status) {
  return wt_checkpoint_register_save(manager, extension, (wt_saver){host_save, callback, false}, late, status);
}

bool wt_js_register_restore(wt_checkpoint_manager *manager, const char *extension, void *callback, wt_status *status) {
  return wt_checkpoint_register_restore(manager, extension, (wt_restorer){restore_in_host, NULL, callback}, status);
}

void wt_js_read_file(const wt_file *file, void *into) {
  file->read(file, 0, into, file->size);
}

// The host knows each file by its place in the lists.
bool wt_js_restore(wt_checkpoint_manager *manager, const char *prefix, const char *const *extensions,
                   const size_t *sizes, int count, wt_status *status) {
  wt_file *files = wt_allocate((double)count * sizeof *files, "a restore", status);
  for (int i = 0; files && i < count; i++) {
    files[i] =
        (wt_file){extensions[i], sizes[i], read_from_host, (void *)(intptr_t)i}; // NOLINT(performance-no-int-to-ptr)
  }
  const bool restored = files && wt_checkpoint_restore(manager, prefix, files, count, status);
  free(files);
  return restored;
}

#pragma GCC visibility pop
