/* Runs a model through the TFLite C API. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runner.h"

#define MAX_RANK 16
#define STRING_TYPE 5

/* An input's file, which holds its tensor for each step. */
typedef struct {
  char *start, *next, *end;
} Input;

static struct {
  void* (*ModelCreateFromFile)(const char*);
  void (*ModelDelete)(void*);
  void* (*InterpreterOptionsCreate)(void);
  void (*InterpreterOptionsDelete)(void*);
  void (*InterpreterOptionsSetNumThreads)(void*, int32_t);
  void (*InterpreterOptionsAddDelegate)(void*, void*);
  void *InterpreterCreate, *InterpreterAllocateTensors, *InterpreterInvoke;
  void (*InterpreterDelete)(void*);
  int32_t (*InterpreterGetInputTensorCount)(void*);
  int32_t (*InterpreterGetOutputTensorCount)(void*);
  void* (*InterpreterGetInputTensor)(void*, int32_t);
  void* (*InterpreterGetOutputTensor)(void*, int32_t);
  int (*InterpreterResizeInputTensor)(void*, int32_t, const int*, int32_t);
  int (*TensorType)(void*);
  int32_t (*TensorNumDims)(void*);
  int32_t (*TensorDim)(void*, int32_t);
  size_t (*TensorByteSize)(void*);
  void* (*TensorData)(void*);
} api;

#define BIND(name) (api.name = (__typeof__(api.name))find_symbol(library, "TfLite" #name))

static void bind_api(void* library) {
  BIND(ModelCreateFromFile);
  BIND(ModelDelete);
  BIND(InterpreterOptionsCreate);
  BIND(InterpreterOptionsDelete);
  BIND(InterpreterOptionsSetNumThreads);
  BIND(InterpreterOptionsAddDelegate);
  BIND(InterpreterCreate);
  BIND(InterpreterAllocateTensors);
  BIND(InterpreterInvoke);
  BIND(InterpreterDelete);
  BIND(InterpreterGetInputTensorCount);
  BIND(InterpreterGetOutputTensorCount);
  BIND(InterpreterGetInputTensor);
  BIND(InterpreterGetOutputTensor);
  BIND(InterpreterResizeInputTensor);
  BIND(TensorType);
  BIND(TensorNumDims);
  BIND(TensorDim);
  BIND(TensorByteSize);
  BIND(TensorData);
}

/* `input` is FILE:DIM,DIM,... */
static const char* shape_of(const char* input) {
  const char* colon = strrchr(input, ':');
  if (!colon) fail("usage", "%s is not FILE:DIM,DIM", input);
  return colon + 1;
}

static void resize_input(void* interpreter, int index, const char* shape) {
  void* tensor = api.InterpreterGetInputTensor(interpreter, index);
  int dims[MAX_RANK], rank = 0;
  while (*shape) {
    char* end;
    if (rank == MAX_RANK) fail("usage", "input %d has too many dimensions", index);
    dims[rank++] = (int)strtol(shape, &end, 10);
    shape = *end ? end + 1 : end;
  }
  int same = rank == api.TensorNumDims(tensor);
  for (int axis = 0; same && axis < rank; axis++) same = dims[axis] == api.TensorDim(tensor, axis);
  if (!same && api.InterpreterResizeInputTensor(interpreter, index, dims, rank)) {
    fail("prepare", "input %d cannot be resized", index);
  }
}

static Input read_input(const char* argument) {
  char* path = strdup(argument);
  path[shape_of(argument) - argument - 1] = '\0';
  size_t size;
  char* data = read_file(path, &size);
  free(path);
  return (Input){data, data, data + size};
}

static uint32_t word_at(const Input* input, size_t number) {
  uint32_t word;
  if (number >= (size_t)(input->end - input->next) / sizeof word) fail("usage", "strings are cut");
  memcpy(&word, input->next + number * sizeof word, sizeof word);
  return word;
}

static void fill_input(void* library, void* tensor, Input* input) {
  size_t size = api.TensorByteSize(tensor), left = (size_t)(input->end - input->next);
  if (api.TensorType(tensor) == STRING_TYPE) {
    /* A string tensor starts with its count and offsets. The last offset is its size. */
    size = word_at(input, 1 + (size_t)word_at(input, 0));
    ((void (*)(size_t, void*))find_symbol(library, "TfLiteTensorRealloc"))(size, tensor);
    if (api.TensorByteSize(tensor) != size) fail("prepare", "a string input cannot be resized");
  }
  if (size > left) {
    fail("usage", "an input takes %lu bytes, not %lu", (unsigned long)size, (unsigned long)left);
  }
  /* An input that no operator reads may have no memory. */
  if (api.TensorData(tensor)) memcpy(api.TensorData(tensor), input->next, size);
  input->next += size;
}

static void report_output(void* tensor) {
  char shape[MAX_RANK * 12 + 1] = "";
  for (int axis = 0; axis < api.TensorNumDims(tensor) && axis < MAX_RANK; axis++) {
    sprintf(shape + strlen(shape), " %d", (int)api.TensorDim(tensor, axis));
  }
  size_t size = api.TensorData(tensor) ? api.TensorByteSize(tensor) : 0;
  report("tensor %lu %d%s", (unsigned long)size, api.TensorType(tensor), shape);
  report_bytes(api.TensorData(tensor), size);
}

static long long microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void invoke(void* interpreter, const Condition* condition) {
  long long start = microseconds();
  if ((int)call_library(condition, api.InterpreterInvoke, interpreter, NULL, 0)) {
    fail("invoke", "the interpreter failed to run the model");
  }
  report("run %lld", microseconds() - start);
  if (option("--outputs", NULL)) return;
  for (int index = 0; index < api.InterpreterGetOutputTensorCount(interpreter); index++) {
    report_output(api.InterpreterGetOutputTensor(interpreter, index));
  }
}

static void run_steps(void* library, void* interpreter, int count, const Condition* condition) {
  int runs = atoi(option("--runs", "1")), steps = atoi(option("--steps", "1"));
  Input* inputs = calloc((size_t)count + 1, sizeof *inputs);
  if (!inputs) fail("device", "out of memory");
  for (int at = 0; at < count; at++) inputs[at] = read_input(nth_option("--input", at));
  long long least = (long long)(1e6 * atof(option("--seconds", "0"))), start = microseconds();
  for (int run = 0; run < runs || (least && microseconds() - start < least); run++) {
    if (run == 1) {
      record_memory();
      share_memory();
    }
    for (int step = 0; step < steps; step++) {
      for (int at = 0; at < count; at++) {
        fill_input(library, api.InterpreterGetInputTensor(interpreter, at), &inputs[at]);
      }
      invoke(interpreter, condition);
    }
    for (int at = 0; at < count; at++) {
      if (inputs[at].next != inputs[at].end) fail("usage", "input %d was given too much", at);
      inputs[at].next = inputs[at].start;
    }
  }
  record_memory();
  for (int at = 0; at < count; at++) free(inputs[at].start);
  free(inputs);
}

/* Our patch adds this function, so a library that forge did not build lacks it. */
static void turn_default_delegates_off(void* library, void* options) {
  void* use = dlsym(library, "TfLiteInterpreterOptionsSetUseDefaultDelegates");
  if (use) ((void (*)(void*, bool))use)(options, false);
}

void run_tflite(void* library, const Condition* condition) {
  bind_api(library);
  share_memory();
  long long start = microseconds();
  void* model = api.ModelCreateFromFile(required_option("--model"));
  if (!model) fail("prepare", "the library cannot read the model");
  void* options = api.InterpreterOptionsCreate();
  api.InterpreterOptionsSetNumThreads(options, condition->threads);
  const char* model_nodes = option("--default-delegates", NULL);
  if (!model_nodes) turn_default_delegates_off(library, options);
  void* delegate = create_delegate(library, condition);
  if (delegate) api.InterpreterOptionsAddDelegate(options, delegate);
  void* interpreter = (void*)call_library(condition, api.InterpreterCreate, model, options, 0);
  if (!interpreter) fail("prepare", "the library cannot make an interpreter for the model");

  int inputs = api.InterpreterGetInputTensorCount(interpreter);
  if (nth_option("--input", inputs) || (inputs && !nth_option("--input", inputs - 1))) {
    fail("usage", "the model takes %d input(s)", inputs);
  }
  for (int index = 0; index < inputs; index++) {
    resize_input(interpreter, index, shape_of(nth_option("--input", index)));
  }
  if ((int)call_library(condition, api.InterpreterAllocateTensors, interpreter, NULL, 0)) {
    fail("prepare", "the interpreter cannot allocate the model's tensors");
  }
  report("init %lld", microseconds() - start);
  record_memory();
  if (delegate) report_delegation();
  run_steps(library, interpreter, inputs, condition);
  if (model_nodes) report_default_delegation(library, interpreter, atoi(model_nodes));

  api.InterpreterDelete(interpreter);
  if (delegate) delete_delegate(delegate);
  api.InterpreterOptionsDelete(options);
  api.ModelDelete(model);
}
