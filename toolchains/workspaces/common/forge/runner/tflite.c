/* Runs a model through the TFLite C API. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runner.h"

#define MAX_RANK 16

static struct {
  void *(*ModelCreateFromFile)(const char *);
  void (*ModelDelete)(void *);
  void *(*InterpreterOptionsCreate)(void);
  void (*InterpreterOptionsDelete)(void *);
  void (*InterpreterOptionsSetNumThreads)(void *, int32_t);
  void (*InterpreterOptionsAddDelegate)(void *, void *);
  void *InterpreterCreate, *InterpreterAllocateTensors, *InterpreterInvoke;
  void (*InterpreterDelete)(void *);
  int32_t (*InterpreterGetInputTensorCount)(void *);
  int32_t (*InterpreterGetOutputTensorCount)(void *);
  void *(*InterpreterGetInputTensor)(void *, int32_t);
  void *(*InterpreterGetOutputTensor)(void *, int32_t);
  int (*InterpreterResizeInputTensor)(void *, int32_t, const int *, int32_t);
  int (*TensorType)(void *);
  int32_t (*TensorNumDims)(void *);
  int32_t (*TensorDim)(void *, int32_t);
  size_t (*TensorByteSize)(void *);
  void *(*TensorData)(void *);
} api;

#define BIND(name) (api.name = (__typeof__(api.name))find_symbol(library, "TfLite" #name))

static void bind_api(void *library) {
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
static const char *shape_of(const char *input) {
  const char *colon = strrchr(input, ':');
  if (!colon) fail("usage", "%s is not FILE:DIM,DIM", input);
  return colon + 1;
}

static void resize_input(void *interpreter, int index, const char *shape) {
  void *tensor = api.InterpreterGetInputTensor(interpreter, index);
  int dims[MAX_RANK], rank = 0;
  while (*shape) {
    char *end;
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

static void fill_input(void *interpreter, int index, const char *input) {
  void *tensor = api.InterpreterGetInputTensor(interpreter, index);
  char *path = strdup(input);
  path[shape_of(input) - input - 1] = '\0';
  size_t size, wanted = api.TensorByteSize(tensor);
  void *data = read_file(path, &size);
  if (size != wanted) {
    fail("usage", "input %d takes %lu bytes, not %lu", index, (unsigned long)wanted,
         (unsigned long)size);
  }
  /* An input that no operator reads may have no memory. */
  if (api.TensorData(tensor)) memcpy(api.TensorData(tensor), data, size);
  free(data);
  free(path);
}

static void report_output(void *tensor) {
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

static void invoke(void *interpreter, const Condition *condition) {
  const char *input;
  for (int index = 0; (input = nth_option("--input", index)); index++) {
    fill_input(interpreter, index, input);
  }
  long long start = microseconds();
  if ((int)call_library(condition, api.InterpreterInvoke, interpreter, NULL, 0)) {
    fail("invoke", "the interpreter failed to run the model");
  }
  report("run %lld", microseconds() - start);
  for (int index = 0; index < api.InterpreterGetOutputTensorCount(interpreter); index++) {
    report_output(api.InterpreterGetOutputTensor(interpreter, index));
  }
}

void run_tflite(void *library, const Condition *condition) {
  bind_api(library);
  void *model = api.ModelCreateFromFile(required_option("--model"));
  if (!model) fail("prepare", "the library cannot read the model");
  void *options = api.InterpreterOptionsCreate();
  api.InterpreterOptionsSetNumThreads(options, condition->threads);
  void *delegate = create_delegate(library, condition);
  if (delegate) api.InterpreterOptionsAddDelegate(options, delegate);
  void *interpreter = (void *)call_library(condition, api.InterpreterCreate, model, options, 0);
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
  if (delegate) report_delegation();
  for (int left = atoi(option("--runs", "1")); left > 0; left--) invoke(interpreter, condition);

  api.InterpreterDelete(interpreter);
  if (delegate) delete_delegate(delegate);
  api.InterpreterOptionsDelete(options);
  api.ModelDelete(model);
}
