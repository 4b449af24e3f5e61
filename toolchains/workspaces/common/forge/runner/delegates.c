/* Creates delegates, and counts the nodes that they take over.
 *
 * Release builds do not log that number. So the delegate's Prepare is wrapped, and the
 * execution plan is read before and after it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner.h"

#define MAX_SUBGRAPHS 1024
#define MAX_OPTIONS 64

/* The leading fields of TfLiteIntArray, TfLiteContext and TfLiteDelegate, which are ABI. */
typedef struct {
  int size, nodes[];
} Plan;

typedef struct Context {
  size_t tensor_count;
  int (*get_plan)(struct Context *, Plan **);
} Context;

/* Only an opaque delegate's Prepare has the third argument; passing it to the other is safe. */
typedef int (*Prepare)(Context *, void *, void *);

typedef struct Delegate {
  void *data;
  Prepare prepare;
  void *buffer_callbacks[3];
  int64_t flags;
  /* An opaque delegate's builder, which starts with the same two fields. */
  struct Delegate *builder;
} Delegate;

/* Stands for any delegate's options: they start with 32-bit fields, and grow at the end. */
typedef union {
  int32_t words[128];
  struct {
    int preference;
    const char *accelerator, *cache_folder, *model_token;
    int disallow_cpu, allow_fp16;
  } nnapi;
  int64_t alignment;
} Options;

static struct {
  Context *context;
  int delegated, total, partitions;
} subgraphs[MAX_SUBGRAPHS];
static Prepare real_prepare;
static void (*real_delete)(void *);

static int counting_prepare(Context *context, void *delegate, void *data) {
  Plan *plan;
  if (context->get_plan(context, &plan)) fail("delegate", "the execution plan cannot be read");
  int total = plan->size, last = -1, partitions = 0, slot = 0;
  for (int at = 0; at < total; at++) last = plan->nodes[at] > last ? plan->nodes[at] : last;
  int status = real_prepare(context, delegate, data);
  if (status || context->get_plan(context, &plan)) return status;
  /* Each partition becomes one new node, numbered after all the old ones. */
  for (int at = 0; at < plan->size; at++) partitions += plan->nodes[at] > last;
  /* Resizing an input applies the delegate again, and the later count stands. */
  while (subgraphs[slot].context && subgraphs[slot].context != context) {
    if (++slot == MAX_SUBGRAPHS) fail("usage", "the model has too many subgraphs");
  }
  subgraphs[slot].context = context;
  subgraphs[slot].delegated = total - (plan->size - partitions);
  subgraphs[slot].total = total;
  subgraphs[slot].partitions = partitions;
  return status;
}

void report_delegation(void) {
  int delegated = 0, total = 0, partitions = 0;
  for (int slot = 0; slot < MAX_SUBGRAPHS; slot++) {
    delegated += subgraphs[slot].delegated;
    total += subgraphs[slot].total;
    partitions += subgraphs[slot].partitions;
  }
  report("delegated %d %d %d", delegated, total, partitions);
}

static Delegate *create_with(void *library, const char *create, const char *delete,
                             const Condition *condition, const Options *options) {
  real_delete = (void (*)(void *))find_symbol(library, delete);
  return (Delegate *)call_library(condition, find_symbol(library, create), options, NULL, 0);
}

static Options default_options(void *library, const char *name) {
  return ((Options(*)(void))find_symbol(library, name))();
}

static Delegate *create_xnnpack(void *library, const Condition *condition, int fp16) {
  enum { SIGNED_8_BIT = 1, UNSIGNED_8_BIT = 2, FORCE_FP16 = 4 };
  int major = 0, minor = 0;
  sscanf(((const char *(*)(void))find_symbol(library, "TfLiteVersion"))(), "%d.%d", &major, &minor);
  Options options = {{0}};
  /* Older options are so small that they come back in registers, which Options does not. */
  if (major > 2 || minor >= 14) {
    options = default_options(library, "TfLiteXNNPackDelegateOptionsDefault");
  }
  options.words[0] = condition->threads;
  /* Later versions put a field in front of the flags, where earlier ones have a null pointer. */
  options.words[options.words[2] ? 2 : 1] |=
      SIGNED_8_BIT | UNSIGNED_8_BIT | (fp16 ? FORCE_FP16 : 0);
  return create_with(library, "TfLiteXNNPackDelegateCreate", "TfLiteXNNPackDelegateDelete",
                     condition, &options);
}

static Delegate *create_gpu(void *library, const Condition *condition, int fp16) {
  enum { PRECISION_LOSS_ALLOWED = 0, FIRST_PRIORITY = 2 };
  enum { MAX_PRECISION = 1, MIN_LATENCY = 2 };
  Options options = default_options(library, "TfLiteGpuDelegateOptionsV2Default");
  options.words[PRECISION_LOSS_ALLOWED] = fp16;
  options.words[FIRST_PRIORITY] = fp16 ? MIN_LATENCY : MAX_PRECISION;
  return create_with(library, "TfLiteGpuDelegateV2Create", "TfLiteGpuDelegateV2Delete", condition,
                     &options);
}

static Delegate *create_nnapi(void *library, const Condition *condition, int fp16) {
  Options options = default_options(library, "TfLiteNnapiDelegateOptionsDefault");
  options.nnapi.allow_fp16 = fp16;
  return create_with(library, "TfLiteNnapiDelegateCreate", "TfLiteNnapiDelegateDelete", condition,
                     &options);
}

static void log_plugin_error(const char *text) { fprintf(stderr, "ERROR: %s\n", text); }

static Delegate *create_external(void *library) {
  typedef Delegate *(*Create)(char **, char **, size_t, void (*)(const char *));
  static char *keys[MAX_OPTIONS], *values[MAX_OPTIONS];
  const char *pair;
  int count = 0;
  for (; (pair = nth_option("--delegate-option", count)); count++) {
    if (count == MAX_OPTIONS || !strchr(pair, '=')) fail("usage", "bad delegate option %s", pair);
    keys[count] = strdup(pair);
    values[count] = strchr(keys[count], '=');
    *values[count]++ = '\0';
  }
  real_delete = (void (*)(void *))find_symbol(library, "tflite_plugin_destroy_delegate");
  Create create = (Create)find_symbol(library, "tflite_plugin_create_delegate");
  return create(keys, values, (size_t)count, log_plugin_error);
}

void *create_delegate(void *library, const Condition *condition) {
  const char *name = option("--delegate", NULL), *path = option("--delegate-library", NULL);
  int fp16 = strcmp(option("--precision", "fp32"), "fp16") == 0;
  Delegate *delegate;
  if (!name) return NULL;
  if (path) library = open_library(path);
  if (strcmp(name, "xnnpack") == 0) {
    delegate = create_xnnpack(library, condition, fp16);
  } else if (strcmp(name, "gpu") == 0) {
    delegate = create_gpu(library, condition, fp16);
  } else if (strcmp(name, "nnapi") == 0) {
    delegate = create_nnapi(library, condition, fp16);
  } else if (strcmp(name, "external") == 0) {
    delegate = create_external(library);
  } else {
    fail("usage", "there is no delegate %s", name);
  }
  if (!delegate) fail("delegate", "the %s delegate cannot be created", name);
  Delegate *holder = delegate->prepare ? delegate : delegate->builder;
  if (holder->prepare != counting_prepare) real_prepare = holder->prepare;
  holder->prepare = counting_prepare;
  memset(subgraphs, 0, sizeof subgraphs);
  return delegate;
}

void delete_delegate(void *delegate) { real_delete(delegate); }
