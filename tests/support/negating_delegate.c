/* A whole delegate that takes the NEG operators of a float model. With gain=2 it is wrong. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/common.h"

typedef struct {
  TfLiteDelegate delegate;
  float gain;
} Negator;

static TfLiteTensor* tensor_of(TfLiteContext* context, const TfLiteIntArray* indices) {
  return &context->tensors[indices->data[0]];
}

static TfLiteStatus size_result(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteIntArray* shape = tensor_of(context, node->inputs)->dims;
  return context->ResizeTensor(context, tensor_of(context, node->outputs),
                               TfLiteIntArrayCopy(shape));
}

static TfLiteStatus negate(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* source = tensor_of(context, node->inputs);
  float* result = tensor_of(context, node->outputs)->data.f;
  for (size_t at = 0; at < source->bytes / sizeof(float); at++) {
    result[at] = -((Negator*)node->delegate)->gain * source->data.f[at];
  }
  return kTfLiteOk;
}

/* Only the first, so that its one kernel stands for one node. */
static TfLiteStatus take_a_node(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteRegistration kernel = {.prepare = size_result, .invoke = negate, .version = 1};
  kernel.custom_name = "TfLiteNegatorDelegate";
  TfLiteIntArray *plan, *taken = TfLiteIntArrayCreate(1);
  taken->size = 0;
  context->GetExecutionPlan(context, &plan);
  for (int at = 0; at < plan->size && !taken->size; at++) {
    TfLiteNode* node;
    TfLiteRegistration* operator;
    context->GetNodeAndRegistration(context, plan->data[at], &node, &operator);
    if (operator->builtin_code == kTfLiteBuiltinNeg) taken->data[taken->size++] = plan->data[at];
  }
  TfLiteStatus status =
      context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, taken, delegate);
  TfLiteIntArrayFree(taken);
  return status;
}

TfLiteDelegate* NegatorCreate(const int32_t* options) {
  Negator* negator = calloc(1, sizeof *negator);
  negator->delegate.Prepare = take_a_node;
  negator->gain = (float)options[1];
  return &negator->delegate;
}

void NegatorDelete(TfLiteDelegate* delegate) { free(delegate); }

TfLiteDelegate* tflite_plugin_create_delegate(char** keys, char** values, size_t count,
                                              void (*report)(const char*)) {
  int32_t options[2] = {0, 0};
  for (size_t at = 0; at < count; at++) {
    if (strcmp(keys[at], "gain") == 0) options[1] = atoi(values[at]);
    if (strcmp(keys[at], "unit") == 0) {
      fprintf(stderr, "negator: unit %s is not plugged in\n", values[at]);
      return NULL;
    }
  }
  return NegatorCreate(options);
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) { NegatorDelete(delegate); }
