// Rejects a node at load time if its kernel would later fail or compute wrong results. The table is
// generated from `operands` in the source's YAML file. models/inspect/obstacles.py applies the same
// rules for `inspect` and `lint`.
#ifndef FORGE_FIXES_OPERANDS_H_
#define FORGE_FIXES_OPERANDS_H_

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>

#include "forge/fixes/real_values.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite::forge {

constexpr int kListedInputs = 3;

// Each mask has a bit for every kind of tensor that is allowed. Zero allows any kind, or any rank.
struct OperandRow {
  int16_t builtin_code;
  int8_t rank;
  // Whether the float32 kernel stands in: see operators/in_float.h.
  bool in_float;
  uint32_t inputs[kListedInputs];
  uint32_t result;
};

inline constexpr OperandRow kOperandRows[] = {
#include "forge/fixes/operand_rows.inc"
    {-1, 0, false, {}, 0}};

// In the order of KINDS in config/sources.py. Each quantized type has four bits: no scale, one
// scale, a scale for each channel, and one for each block.
constexpr TfLiteType kQuantizedTypes[] = {kInt2, kTfLiteInt4, kTfLiteInt8, kTfLiteUInt8,
                                          kTfLiteInt16};
constexpr TfLiteType kOtherTypes[] = {
    kTfLiteFloat32, kTfLiteFloat16, kTfLiteFloat64, kTfLiteUInt16,    kTfLiteInt32, kTfLiteUInt32,
    kTfLiteInt64,   kTfLiteUInt64,  kTfLiteBool,    kTfLiteComplex64, kTfLiteString};

// A caller's own kernel counts as custom. A kernel added without a resolver has no version, and
// its code is left at zero, which would otherwise mean ADD.
inline int KernelCode(const TfLiteRegistration& registration) {
  const bool is_own = !registration.version || registration.registration_external;
  return is_own ? BuiltinOperator_CUSTOM : registration.builtin_code;
}

inline int ScaleCount(const TfLiteTensor& tensor) {
  const auto* affine = static_cast<const TfLiteAffineQuantization*>(tensor.quantization.params);
  const bool quantized = tensor.quantization.type == kTfLiteAffineQuantization && affine;
  return quantized && affine->scale ? affine->scale->size : 0;
}

inline bool IsAmong(const TfLiteTensor* tensor, uint32_t kinds) {
  if (!tensor || !kinds) return true;
  const int scheme = BlocksOf(*tensor) ? 3 : std::min(ScaleCount(*tensor), 2);
  for (TfLiteType type : kQuantizedTypes) {
    if (tensor->type == type) return kinds >> scheme & 1;
    kinds >>= 4;
  }
  for (TfLiteType type : kOtherTypes) {
    if (tensor->type == type) return kinds & 1;
    kinds >>= 1;
  }
  return true;
}

inline const TfLiteTensor* TensorAt(const TfLiteContext& context, const TfLiteIntArray& list,
                                    int at) {
  return at < list.size && list.data[at] >= 0 ? &context.tensors[list.data[at]] : nullptr;
}

inline bool Allows(const OperandRow& row, const TfLiteContext& context, const TfLiteNode& node) {
  for (int at = 0; at < kListedInputs && row.inputs[at]; ++at) {
    const TfLiteTensor* input = TensorAt(context, *node.inputs, at);
    if (!IsAmong(input, row.inputs[at])) return false;
    if (row.rank && input && input->dims && input->dims->size > row.rank) return false;
  }
  return IsAmong(TensorAt(context, *node.outputs, 0), row.result);
}

// No stock kernel knows int2 or blocks, in any position.
inline bool HasNewerOperand(const TfLiteContext& context, const TfLiteNode& node) {
  for (const TfLiteIntArray* list : {node.inputs, node.outputs}) {
    for (int at = 0; at < list->size; ++at) {
      const TfLiteTensor* tensor = TensorAt(context, *list, at);
      if (tensor && (tensor->type == kInt2 || BlocksOf(*tensor))) return true;
    }
  }
  return false;
}

enum class Route { kRefused, kOwnKernel, kInFloat };

inline Route RouteOf(const TfLiteContext& context, const TfLiteNode& node, int builtin_code) {
  if (builtin_code == BuiltinOperator_CUSTOM || builtin_code == BuiltinOperator_DELEGATE) {
    return Route::kOwnKernel;
  }
  const bool is_stock = !HasNewerOperand(context, node);
  bool listed = false, in_float = false;
  for (const OperandRow& row : kOperandRows) {
    if (row.builtin_code != builtin_code) continue;
    listed = true;
    if (!Allows(row, context, node)) continue;
    if (is_stock && !row.in_float) return Route::kOwnKernel;
    in_float |= row.in_float;
  }
  return in_float ? Route::kInFloat : is_stock && !listed ? Route::kOwnKernel : Route::kRefused;
}

constexpr bool HasFloatRows() {
  for (const OperandRow& row : kOperandRows) {
    if (row.in_float) return true;
  }
  return false;
}

// A selective build whose models need no such row does not link the code for them.
inline bool RunsInFloat(const TfLiteContext& context, const TfLiteNode& node, int builtin_code) {
  constexpr bool kIsPossible = HasFloatRows();
  return kIsPossible && RouteOf(context, node, builtin_code) == Route::kInFloat;
}

// These kernels abort if the ratio of their scales does not fit their fixed-point format.
inline bool ScalesFit(const TfLiteContext& context, const TfLiteNode& node, int builtin_code) {
  const TfLiteTensor* output = TensorAt(context, *node.outputs, 0);
  if (!output || !ScaleCount(*output) || output->type == kTfLiteFloat32 ||
      output->type == kTfLiteInt32 || output->type == kTfLiteInt64) {
    return true;
  }
  double widest = 0;
  for (int at : {0, 1}) {
    const TfLiteTensor* input = TensorAt(context, *node.inputs, at);
    if (input) widest = std::max<double>(widest, input->params.scale);
  }
  const double result = output->params.scale;
  const bool is_16_bit = output->type == kTfLiteInt16;
  switch (builtin_code) {
    case BuiltinOperator_ADD:
    case BuiltinOperator_SUB:
      return 2 * widest < result * (1 << (is_16_bit ? 15 : 20));
    case BuiltinOperator_SQUARED_DIFFERENCE:
      return 4 * widest * widest < result * (1 << 14);
    case BuiltinOperator_SOFTMAX:
      if (node.builtin_data) widest *= static_cast<TfLiteSoftmaxParams*>(node.builtin_data)->beta;
      [[fallthrough]];
    case BuiltinOperator_LOG_SOFTMAX:
      return is_16_bit || widest * (1 << 26) > 2;
    default:
      return true;
  }
}

inline std::string Describe(const TfLiteContext& context, const TfLiteIntArray& list) {
  std::string text;
  for (int at = 0; at < list.size; ++at) {
    const TfLiteTensor* tensor = TensorAt(context, list, at);
    if (!tensor) continue;
    char scale[32] = "";
    if (ScaleCount(*tensor) == 1) snprintf(scale, sizeof scale, ", scale %g", tensor->params.scale);
    text += std::string(text.empty() ? "" : " and ") + TfLiteTypeGetName(tensor->type) + " (rank " +
            std::to_string(tensor->dims ? tensor->dims->size : 0) +
            (BlocksOf(*tensor)         ? ", blockwise"
             : ScaleCount(*tensor) > 1 ? ", per-channel"
                                       : scale) +
            ")";
  }
  return text;
}

inline TfLiteStatus CheckOperands(TfLiteContext* context, const TfLiteNode& node,
                                  int builtin_code) {
  const Route route = RouteOf(*context, node, builtin_code);
  if (route == Route::kInFloat) return kTfLiteOk;
  if (route == Route::kOwnKernel && ScalesFit(*context, node, builtin_code)) return kTfLiteOk;
  context->ReportError(context, "%s has no kernel from %s to %s.",
                       EnumNameBuiltinOperator(static_cast<BuiltinOperator>(builtin_code)),
                       Describe(*context, *node.inputs).c_str(),
                       Describe(*context, *node.outputs).c_str());
  return kTfLiteError;
}

}  // namespace tflite::forge

#endif  // FORGE_FIXES_OPERANDS_H_
