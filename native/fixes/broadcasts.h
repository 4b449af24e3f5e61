// Most kernels broadcast over four axes, and abort on more. This runs them slice by slice.
#ifndef FORGE_FIXES_BROADCASTS_H_
#define FORGE_FIXES_BROADCASTS_H_

#include <algorithm>
#include <list>
#include <set>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite::forge {

constexpr int kBroadcastRank = 4;

inline bool NeedsSlices(const TfLiteContext& context, const TfLiteNode& node, int builtin_code) {
  switch (builtin_code) {
    case BuiltinOperator_ADD:
    case BuiltinOperator_BITWISE_XOR:
    case BuiltinOperator_DIV:
    case BuiltinOperator_EQUAL:
    case BuiltinOperator_FLOOR_DIV:
    case BuiltinOperator_FLOOR_MOD:
    case BuiltinOperator_GREATER:
    case BuiltinOperator_GREATER_EQUAL:
    case BuiltinOperator_LESS:
    case BuiltinOperator_LESS_EQUAL:
    case BuiltinOperator_LOGICAL_AND:
    case BuiltinOperator_LOGICAL_OR:
    case BuiltinOperator_MAXIMUM:
    case BuiltinOperator_MINIMUM:
    case BuiltinOperator_MUL:
    case BuiltinOperator_NOT_EQUAL:
    case BuiltinOperator_POW:
    case BuiltinOperator_PRELU:
    case BuiltinOperator_RIGHT_SHIFT:
    case BuiltinOperator_SELECT_V2:
    case BuiltinOperator_SQUARED_DIFFERENCE:
    case BuiltinOperator_SUB:
      break;
    default:
      return false;
  }
  const TfLiteIntArray* shape = context.tensors[node.outputs->data[0]].dims;
  const int* inputs = node.inputs->data;
  return shape->size > kBroadcastRank &&
         std::any_of(inputs, inputs + node.inputs->size, [&](int input) {
           return !TfLiteIntArrayEqual(context.tensors[input].dims, shape);
         });
}

// Temporarily turns a tensor into a view of its last four axes, at one index of the other axes.
class Slice {
 public:
  explicit Slice(TfLiteTensor* tensor) : tensor_(tensor), whole_(*tensor) {
    leading_ = std::max(whole_.dims->size - kBroadcastRank, 0);
    tensor->dims = TfLiteIntArrayCreate(whole_.dims->size - leading_);
    std::copy_n(whole_.dims->data + leading_, tensor->dims->size, tensor->dims->data);
    for (int axis = 0; axis < leading_; ++axis) tensor->bytes /= whole_.dims->data[axis];
  }
  Slice(const Slice&) = delete;
  ~Slice() {
    TfLiteIntArrayFree(tensor_->dims);
    *tensor_ = whole_;
  }

  // Points the view at the data for slice `number` of a result with the shape `result`.
  void MoveTo(size_t number, const TfLiteIntArray& result) {
    size_t offset = 0, stride = tensor_->bytes;
    for (int axis = leading_ - 1; axis >= 0; --axis) {
      const int size = result.data[axis + result.size - whole_.dims->size];
      offset += number % size % whole_.dims->data[axis] * stride;
      stride *= whole_.dims->data[axis];
      number /= size;
    }
    tensor_->data.raw = whole_.data.raw + offset;
  }

 private:
  TfLiteTensor* const tensor_;
  const TfLiteTensor whole_;
  int leading_;
};

template <typename Invoke>
TfLiteStatus InvokeInSlices(TfLiteContext* context, const TfLiteNode& node, Invoke invoke) {
  const TfLiteTensor& output = context->tensors[node.outputs->data[0]];
  const TfLiteIntArray& shape = *output.dims;
  const size_t bytes = output.bytes;
  if (!bytes) return kTfLiteOk;
  std::set<int> operands(node.inputs->data, node.inputs->data + node.inputs->size);
  operands.insert(node.outputs->data[0]);
  std::list<Slice> slices;
  for (int index : operands) slices.emplace_back(&context->tensors[index]);
  for (size_t number = 0; number < bytes / output.bytes; ++number) {
    for (Slice& slice : slices) slice.MoveTo(number, shape);
    TF_LITE_ENSURE_STATUS(invoke());
  }
  return kTfLiteOk;
}

}  // namespace tflite::forge

#endif  // FORGE_FIXES_BROADCASTS_H_
