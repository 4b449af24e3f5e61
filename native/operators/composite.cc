// STABLEHLO_COMPOSITE: runs the subgraph that spells the operator out in simpler ones. The node's
// custom data is that subgraph's index: see fixes/newer_schema.h.
#include <cstring>

#include "forge/operators/registrations.h"
#include "tensorflow/lite/core/subgraph.h"

namespace tflite::forge {
namespace {

struct State {
  Subgraph* body = nullptr;
  bool is_preparing = false;
};

// Gives the body the node's inputs, without a copy. Several nodes may share one body, and a
// delegate may have changed it since Prepare, so Invoke does this too.
TfLiteStatus Connect(TfLiteContext* context, const TfLiteNode& node, Subgraph* body) {
  for (int at = 0; at < node.inputs->size; ++at) {
    const int index = body->inputs()[at];
    TF_LITE_ENSURE(context, index >= 0 && node.inputs->data[at] >= 0);
    const TfLiteTensor& outer = context->tensors[node.inputs->data[at]];
    TfLiteTensor* inner = body->tensor(index);
    TF_LITE_ENSURE_TYPES_EQ(context, outer.type, inner->type);
    TF_LITE_ENSURE(context, inner->allocation_type != kTfLiteMmapRo && !outer.sparsity);
    if (inner->allocation_type == kTfLiteDynamic) TfLiteTensorDataFree(inner);
    inner->allocation_type = kTfLiteCustom;
    if (!TfLiteIntArrayEqual(outer.dims, inner->dims)) {
      const int* sizes = outer.dims->data;
      TF_LITE_ENSURE_STATUS(body->ResizeInputTensor(index, {sizes, sizes + outer.dims->size}));
    }
    body->tensor(index)->data = outer.data;
    body->tensor(index)->bytes = outer.bytes;
  }
  return body->AllocateTensors();
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  auto* state = static_cast<State*>(node->user_data);
  auto* caller = static_cast<Subgraph*>(context->impl_);
  uint32_t index;
  TF_LITE_ENSURE(context, node->custom_initial_data_size == sizeof index);
  std::memcpy(&index, node->custom_initial_data, sizeof index);
  TF_LITE_ENSURE(context, index < caller->GetSubgraphs()->size());
  Subgraph* body = state->body = (*caller->GetSubgraphs())[index].get();
  TF_LITE_ENSURE_MSG(context, body != caller && !state->is_preparing, "A composite calls itself.");
  TF_LITE_ENSURE_EQ(context, node->inputs->size, static_cast<int>(body->inputs().size()));
  TF_LITE_ENSURE_EQ(context, node->outputs->size, static_cast<int>(body->outputs().size()));
  state->is_preparing = true;
  const TfLiteStatus status = Connect(context, *node, body);
  state->is_preparing = false;
  TF_LITE_ENSURE_STATUS(status);
  for (int at = 0; at < node->outputs->size; ++at) {
    TF_LITE_ENSURE(context, body->outputs()[at] >= 0 && node->outputs->data[at] >= 0);
    const TfLiteTensor* inner = body->tensor(body->outputs()[at]);
    TfLiteTensor* outer = &context->tensors[node->outputs->data[at]];
    TF_LITE_ENSURE_TYPES_EQ(context, outer->type, inner->type);
    TF_LITE_ENSURE(context, outer->allocation_type != kTfLiteMmapRo);
    if (!body->HasDynamicTensors()) {
      TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, outer, TfLiteIntArrayCopy(inner->dims)));
    } else if (outer->allocation_type != kTfLiteDynamic) {
      outer->allocation_type = kTfLiteDynamic;
      outer->data.raw = nullptr;
    }
  }
  return kTfLiteOk;
}

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  Subgraph* body = static_cast<State*>(node->user_data)->body;
  TF_LITE_ENSURE_STATUS(Connect(context, *node, body));
  TF_LITE_ENSURE_STATUS(body->Invoke());
  for (int at = 0; at < node->outputs->size; ++at) {
    TF_LITE_ENSURE_STATUS(body->EnsureTensorDataIsReadable(body->outputs()[at]));
    const TfLiteTensor* inner = body->tensor(body->outputs()[at]);
    TfLiteTensor* outer = &context->tensors[node->outputs->data[at]];
    if (outer->allocation_type == kTfLiteDynamic) {
      TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, outer, TfLiteIntArrayCopy(inner->dims)));
      // The size of strings does not follow from their shape.
      TF_LITE_ENSURE_STATUS(TfLiteTensorRealloc(inner->bytes, outer));
    }
    TF_LITE_ENSURE(context, outer->bytes == inner->bytes);
    if (inner->bytes) std::memcpy(outer->data.raw, inner->data.raw, inner->bytes);
  }
  return kTfLiteOk;
}

}  // namespace

const TfLiteRegistration* Composite() {
  static const TfLiteRegistration kernel = [] {
    TfLiteRegistration it = {};
    it.init = [](TfLiteContext*, const char*, size_t) -> void* { return new State; };
    it.free = [](TfLiteContext*, void* state) { delete static_cast<State*>(state); };
    it.prepare = Prepare;
    it.invoke = Invoke;
    return it;
  }();
  return &kernel;
}

}  // namespace tflite::forge
