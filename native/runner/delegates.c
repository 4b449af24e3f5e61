/* Creates delegates, and counts the nodes that they take over.
 *
 * Release builds do not log that number. So the delegate's Prepare is wrapped, and the
 * execution plan is read before and after it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner.h"

#define MAX_SUBGRAPHS 1024
#define MAX_OPTIONS 64
#define OPTION_WORDS 128

/* The leading fields of TfLiteIntArray, TfLiteContext and TfLiteDelegate, which are a stable ABI.
 */
typedef struct {
  int size, nodes[];
} Plan;

typedef struct Context {
  size_t tensor_count;
  int (*get_plan)(struct Context*, Plan**);
} Context;

/* Only an opaque delegate's Prepare takes the third argument. A classic delegate ignores it. */
typedef int (*Prepare)(Context*, void*, void*);

typedef struct Delegate {
  void* data;
  Prepare prepare;
  void* buffer_callbacks[3];
  int64_t flags;
  /* An opaque delegate's builder, which starts with the same two fields. */
  struct Delegate* builder;
} Delegate;

/* Room for any delegate's options struct. Each starts with 32-bit fields and grows at its end. */
typedef union {
  int32_t words[OPTION_WORDS];
  int64_t alignment;
} Options;

static struct {
  Context* context;
  int delegated, total, partitions;
} subgraphs[MAX_SUBGRAPHS];
static Prepare real_prepare;
static void (*real_delete)(void*);

/* The plan's nodes are the operators that the delegate left, and one for each partition. */
static void report_nodes(const Plan* plan) {
  report("plan %d", plan->size);
  report_bytes(plan->nodes, (size_t)plan->size * sizeof *plan->nodes);
}

static int counting_prepare(Context* context, void* delegate, void* data) {
  Plan* plan;
  if (context->get_plan(context, &plan)) fail("delegate", "the execution plan cannot be read");
  int total = plan->size, last = -1, partitions = 0, slot = 0;
  for (int at = 0; at < total; at++) last = plan->nodes[at] > last ? plan->nodes[at] : last;
  int status = real_prepare(context, delegate, data);
  if (status || context->get_plan(context, &plan)) return status;
  /* Each partition becomes one new node, numbered after all the old ones. */
  for (int at = 0; at < plan->size; at++) partitions += plan->nodes[at] > last;
  /* Resizing an input applies the delegate again, and the later count replaces the earlier one. */
  while (subgraphs[slot].context && subgraphs[slot].context != context) {
    if (++slot == MAX_SUBGRAPHS) fail("usage", "the model has too many subgraphs");
  }
  if (!slot) report_nodes(plan);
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

static int report_plan(Context* context, void* delegate, void* data) {
  int *model_nodes = ((Delegate*)delegate)->data, partitions = 0;
  Plan* plan;
  (void)data;
  /* The main graph is prepared first, and is the only one reported. */
  if (*model_nodes < 0 || context->get_plan(context, &plan)) return 0;
  for (int at = 0; at < plan->size; at++) partitions += plan->nodes[at] >= *model_nodes;
  report("delegated %d %d %d", *model_nodes - (plan->size - partitions), *model_nodes, partitions);
  report_nodes(plan);
  *model_nodes = -1;
  return 0;
}

/* Only a delegate may read the execution plan. So after the last run, this applies a delegate
 * that takes no nodes and only reports the plan. */
void report_default_delegation(void* library, void* interpreter, int model_nodes) {
  enum { ALLOWS_DYNAMIC_TENSORS = 1 };
  static Delegate observer;
  static int nodes;
  int (*apply)(void*, void*) =
      (int (*)(void*, void*))dlsym(library, "TfLiteInterpreterModifyGraphWithDelegate");
  nodes = model_nodes;
  observer.data = &nodes;
  observer.prepare = report_plan;
  observer.flags = ALLOWS_DYNAMIC_TENSORS;
  if (apply) apply(interpreter, &observer);
}

static int version_number(const char* text) {
  int major = 0, minor = 0;
  sscanf(text, "%d.%d", &major, &minor);
  return 1000 * major + minor;
}

static int has_version(void* library, const char* least) {
  const char* (*version)(void) = (const char* (*)(void))find_symbol(library, "TfLiteVersion");
  return version_number(version()) >= version_number(least);
}

/* `field` is WORD,LATER_WORD,set|or,VALUE. Newer versions of a delegate moved some fields to
 * LATER_WORD, and a non-zero default in that word identifies such a version. */
static void change_field(Options* options, const char* field, const Condition* condition) {
  unsigned word, later;
  char change[4], value[12];
  if (sscanf(field, "%u,%u,%3[a-z],%11s", &word, &later, change, value) != 4 ||
      word >= OPTION_WORDS || later >= OPTION_WORDS) {
    fail("usage", "bad delegate field %s", field);
  }
  int32_t* place = &options->words[options->words[later] ? later : word];
  int32_t number = strcmp(value, "threads") == 0 ? condition->threads : atoi(value);
  *place = strcmp(change, "or") == 0 ? *place | number : number;
}

static Delegate* create_from_symbols(void* library, const char* create,
                                     const Condition* condition) {
  const char* defaults = option("--delegate-defaults", NULL);
  const char *since = option("--delegate-defaults-since", NULL), *field;
  Options options = {{0}};
  int count = 0;
  if (defaults && (!since || has_version(library, since))) {
    options = ((Options (*)(void))find_symbol(library, defaults))();
  }
  while ((field = nth_option("--delegate-field", count))) {
    change_field(&options, field, condition);
    count++;
  }
  real_delete = (void (*)(void*))find_symbol(library, required_option("--delegate-delete"));
  const Options* given = defaults || count ? &options : NULL;
  return (Delegate*)call_library(condition, find_symbol(library, create), given, NULL, 0);
}

static void log_plugin_error(const char* text) { fprintf(stderr, "ERROR: %s\n", text); }

static Delegate* create_plugin(void* library) {
  typedef Delegate* (*Create)(char**, char**, size_t, void (*)(const char*));
  static char *keys[MAX_OPTIONS], *values[MAX_OPTIONS];
  const char* pair;
  int count = 0;
  for (; (pair = nth_option("--delegate-option", count)); count++) {
    if (count == MAX_OPTIONS || !strchr(pair, '=')) fail("usage", "bad delegate option %s", pair);
    keys[count] = strdup(pair);
    values[count] = strchr(keys[count], '=');
    *values[count]++ = '\0';
  }
  real_delete = (void (*)(void*))find_symbol(library, "tflite_plugin_destroy_delegate");
  Create create = (Create)find_symbol(library, "tflite_plugin_create_delegate");
  return create(keys, values, (size_t)count, log_plugin_error);
}

void* create_delegate(void* library, const Condition* condition) {
  const char* path = option("--delegate-library", NULL);
  const char* create = option("--delegate-create", NULL);
  if (!option("--delegate", NULL)) return NULL;
  if (path) library = open_library(path);
  Delegate* delegate =
      create ? create_from_symbols(library, create, condition) : create_plugin(library);
  if (!delegate) fail("delegate", "the delegate cannot be created");
  Delegate* holder = delegate->prepare ? delegate : delegate->builder;
  if (holder->prepare != counting_prepare) real_prepare = holder->prepare;
  holder->prepare = counting_prepare;
  memset(subgraphs, 0, sizeof subgraphs);
  return delegate;
}

void delete_delegate(void* delegate) { real_delete(delegate); }
