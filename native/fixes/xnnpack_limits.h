// Finds nodes that the pinned XNNPACK cannot run, but that TFLite 2.14's delegate would accept.
// Once the delegate has taken such a node, the whole model fails.
#ifndef FORGE_FIXES_XNNPACK_LIMITS_H_
#define FORGE_FIXES_XNNPACK_LIMITS_H_

#include <algorithm>
#include <cmath>
#include <cstring>
#include <unordered_set>
#include <vector>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/schema/schema_generated.h"
#include "xnnpack.h"

namespace tflite::forge {

inline const TfLiteAffineQuantization* Affine(const TfLiteTensor& tensor) {
  if (tensor.quantization.type != kTfLiteAffineQuantization) return nullptr;
  const auto* affine = static_cast<const TfLiteAffineQuantization*>(tensor.quantization.params);
  return affine && affine->scale && affine->zero_point ? affine : nullptr;
}

inline bool XnnpackHolds(const TfLiteTensor& tensor) {
  if (tensor.type == kTfLiteResource) return true;
  if (tensor.sparsity || tensor.dims->size > XNN_MAX_TENSOR_DIMS) return false;
  if (tensor.type != kTfLiteInt8 && tensor.type != kTfLiteUInt8) return true;
  const TfLiteAffineQuantization* affine = Affine(tensor);
  return affine && std::all_of(affine->scale->data, affine->scale->data + affine->scale->size,
                               [](float scale) { return std::isnormal(scale) && scale > 0; });
}

inline bool XnnpackRequantizes(const TfLiteTensor& input, const TfLiteTensor& filter,
                               const TfLiteTensor* bias, const TfLiteTensor& output) {
  const TfLiteAffineQuantization* weights = Affine(filter);
  if (!weights || input.type == kTfLiteFloat32) return true;
  if (bias && (!Affine(*bias) || Affine(*bias)->scale->size != weights->scale->size)) return false;
  for (int at = 0; at < weights->scale->size; ++at) {
    if (filter.type == kTfLiteInt8 && weights->zero_point->data[at]) return false;
    const float scale = input.params.scale * weights->scale->data[at] / output.params.scale;
    if (scale >= 256 || scale < 0x1p-32f) return false;
  }
  return true;
}

// XNNPACK's NEON kernels add two int8 products in 16 bits, and assume that no weight is -128.
inline bool XnnpackMayOverflow([[maybe_unused]] const TfLiteTensor& filter,
                               [[maybe_unused]] bool channels_last) {
#ifdef __ARM_NEON
  if (filter.type != kTfLiteInt8 || filter.allocation_type != kTfLiteMmapRo || !filter.dims->size) {
    return false;
  }
  std::vector<bool> seen(filter.dims->data[channels_last ? filter.dims->size - 1 : 0]);
  const char *start = filter.data.raw, *end = start + filter.bytes;
  for (const char* hit = start; hit < end; ++hit) {
    if (!(hit = static_cast<const char*>(std::memchr(hit, INT8_MIN, end - hit)))) break;
    const size_t at = hit - start;
    const size_t channel = channels_last ? at % seen.size() : at / (filter.bytes / seen.size());
    if (seen[channel]) return true;
    seen[channel] = true;
  }
#endif
  return false;
}

inline bool XnnpackTakes(const TfLiteContext& context, const TfLiteNode& node, int builtin_code) {
  if (!node.inputs->size || !node.outputs->size) return true;
  for (const TfLiteIntArray* list : {node.inputs, node.outputs}) {
    for (int at = 0; at < list->size; ++at) {
      if (list->data[at] >= 0 && !XnnpackHolds(context.tensors[list->data[at]])) return false;
    }
  }
  auto input = [&](int at) {
    const bool given = at < node.inputs->size && node.inputs->data[at] >= 0;
    return given ? &context.tensors[node.inputs->data[at]] : nullptr;
  };
  const TfLiteTensor& output = context.tensors[node.outputs->data[0]];
  const int* sizes = output.dims->data;
  if (std::count(sizes, sizes + output.dims->size, 0)) return false;
  switch (builtin_code) {
    case BuiltinOperator_CONV_2D:
    case BuiltinOperator_DEPTHWISE_CONV_2D:
    case BuiltinOperator_FULLY_CONNECTED:
      return input(0) && input(1) && XnnpackRequantizes(*input(0), *input(1), input(2), output) &&
             !XnnpackMayOverflow(*input(1), builtin_code == BuiltinOperator_DEPTHWISE_CONV_2D);
    case BuiltinOperator_TRANSPOSE_CONV:
      return input(1) && input(2) && XnnpackRequantizes(*input(2), *input(1), input(3), output) &&
             !XnnpackMayOverflow(*input(1), false);
    case BuiltinOperator_TRANSPOSE:
      return output.type == kTfLiteFloat32 ||
             ((output.type == kTfLiteInt8 || output.type == kTfLiteUInt8) &&
              Affine(output)->scale->size == 1);
    default:
      return true;
  }
}

// The delegate unpacks weights once and then skips their nodes, whose results are never written.
// This keeps in `skipped` only the nodes whose results the delegate alone reads.
inline TfLiteStatus KeepNeededUnpacking(TfLiteContext* context, const TfLiteIntArray* plan,
                                        const TfLiteIntArray& delegated,
                                        std::unordered_set<int>* skipped) {
  if (skipped->empty()) return kTfLiteOk;
  // Previewing the whole plan as one partition is a way to get the graph's outputs.
  TfLiteDelegateParams* whole;
  int count;
  TF_LITE_ENSURE_STATUS(context->PreviewDelegatePartitioning(context, plan, &whole, &count));
  const TfLiteIntArray* outputs = whole->output_tensors;
  std::unordered_set<int> needed(outputs->data, outputs->data + outputs->size);
  const std::unordered_set<int> taken(delegated.data, delegated.data + delegated.size);
  for (int at = plan->size - 1; at >= 0; --at) {
    const int index = plan->data[at];
    TfLiteNode* node;
    TfLiteRegistration* registration;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, index, &node, &registration));
    if (skipped->count(index) && needed.count(node->outputs->data[0])) skipped->erase(index);
    if (!skipped->count(index) && !taken.count(index)) {
      needed.insert(node->inputs->data, node->inputs->data + node->inputs->size);
    }
  }
  return kTfLiteOk;
}

}  // namespace tflite::forge

#endif  // FORGE_FIXES_XNNPACK_LIMITS_H_
