// Applies a fused activation to float results.
#ifndef FORGE_OPERATORS_ACTIVATION_H_
#define FORGE_OPERATORS_ACTIVATION_H_

#include <algorithm>
#include <cmath>

#include "tensorflow/lite/core/c/builtin_op_data.h"

namespace tflite::forge {

inline bool IsClamp(int activation) {
  return activation >= kTfLiteActNone && activation <= kTfLiteActRelu6;
}

inline void Activate(int activation, float* values, size_t count) {
  if (activation == kTfLiteActNone) return;
  const bool is_unit = activation == kTfLiteActReluN1To1;
  const float low = is_unit ? -1 : 0;
  const float high = is_unit ? 1 : activation == kTfLiteActRelu6 ? 6 : INFINITY;
  for (size_t at = 0; at < count; ++at) values[at] = std::clamp(values[at], low, high);
}

}  // namespace tflite::forge

#endif  // FORGE_OPERATORS_ACTIVATION_H_
