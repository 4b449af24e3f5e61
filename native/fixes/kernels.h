// Helpers for the patched kernels.
#ifndef FORGE_FIXES_KERNELS_H_
#define FORGE_FIXES_KERNELS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tensorflow/lite/core/c/common.h"

namespace tflite::forge {

// The kernels for 16-bit activations sum in the type of their bias, and 32 bits can overflow after
// 512 products. This returns a 64-bit bias, which makes them sum in 64 bits.
inline std::vector<int64_t> WideBias(const TfLiteTensor* bias, int channels) {
  if (!bias) return std::vector<int64_t>(channels);
  if (bias->type == kTfLiteInt64) return {bias->data.i64, bias->data.i64 + channels};
  return {bias->data.i32, bias->data.i32 + channels};
}

// A scale for each output channel, also where the filter has only one.
inline std::vector<float> ChannelScales(const TfLiteTensor* filter, int channels) {
  const auto* affine = static_cast<const TfLiteAffineQuantization*>(filter->quantization.params);
  const float* scales = affine->scale->data;
  if (affine->scale->size == 1) return std::vector<float>(channels, scales[0]);
  return {scales, scales + channels};
}

// The fast int4 kernel cannot represent -8, and overruns a last block of more than 16 weights.
inline bool PacksAsInt4(const TfLiteTensor* filter) {
  const auto holds_minus_8 = [](uint8_t pair) { return pair >> 4 == 8 || (pair & 15) == 8; };
  return filter->dims->data[1] % 32 <= 16 &&
         std::none_of(filter->data.uint8, filter->data.uint8 + filter->bytes, holds_minus_8);
}

inline void ReverseInPlace(TfLiteTensor* tensor, int axis) {
  if (!tensor->bytes) return;
  size_t block = tensor->bytes;
  for (int outer = 0; outer < axis; ++outer) block /= tensor->dims->data[outer];
  const size_t row = block / tensor->dims->data[axis];
  for (char* start = tensor->data.raw; start < tensor->data.raw + tensor->bytes; start += block) {
    for (char *low = start, *high = start + block - row; low < high; low += row, high -= row) {
      std::swap_ranges(low, low + row, high);
    }
  }
}

}  // namespace tflite::forge

#endif  // FORGE_FIXES_KERNELS_H_
