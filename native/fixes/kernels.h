// Helpers for the patched kernels.
#ifndef FORGE_FIXES_KERNELS_H_
#define FORGE_FIXES_KERNELS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/kernels/cpu_backend_context.h"
#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/kernels/padding.h"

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

// Whether a hybrid layer's weights may have changed. If so, this drops ruy's packed copies.
inline bool ForgetComputedWeights(TfLiteContext* context, const TfLiteNode* node) {
  if (context->tensors[node->inputs->data[0]].type != kTfLiteFloat32) return false;
  for (int at = 1; at < node->inputs->size; ++at) {
    if (node->inputs->data[at] < 0) continue;
    const TfLiteTensor& it = context->tensors[node->inputs->data[at]];
    if ((it.type == kTfLiteInt8 || it.type == kTfLiteUInt8 || it.type == kTfLiteInt4) &&
        !IsConstantTensor(&it)) {
      CpuBackendContext::GetFromContext(context)->ClearCaches();
      return true;
    }
  }
  return false;
}

// The result of a matrix product over an empty axis. Only a float bias is added.
inline void FillWithEmptySums(const TfLiteTensor* bias, TfLiteFusedActivation activation,
                              TfLiteTensor* output) {
  std::fill_n(output->data.raw, output->bytes, output->params.zero_point);
  if (!bias || output->type != kTfLiteFloat32) return;
  float low, high;
  CalculateActivationRange(activation, &low, &high);
  for (size_t at = 0; at < output->bytes / 4; ++at)
    output->data.f[at] = std::clamp(bias->data.f[at % (bias->bytes / 4)], low, high);
}

// Whether a convolution of a TRANSPOSE_CONV's result would have the size of its input.
inline bool ConvolvesBack(const TfLiteNode& node, const TfLiteTensor& output,
                          const TfLiteTensor& weights, const TfLiteTensor& input) {
  const auto& options = *static_cast<const TfLiteTransposeConvParams*>(node.builtin_data);
  const int *out = output.dims->data, *taps = weights.dims->data, *in = input.dims->data;
  const auto fits = [&](int axis, int stride) {
    return stride > 0 && ComputeOutSize(options.padding, out[axis], taps[axis], stride) == in[axis];
  };
  return output.dims->size == 4 && out[0] == in[0] && out[3] == taps[0] &&
         fits(1, options.stride_height) && fits(2, options.stride_width);
}

// Whether a SLICE lies within its input, and has the shape of its result.
inline bool SliceFits(const TfLiteTensor& input, const TfLiteTensor& begin,
                      const TfLiteTensor& size, const TfLiteTensor& output) {
  const int rank = input.dims->size;
  if (NumElements(&begin) != rank || output.dims->size != rank) return false;
  for (int axis = 0; axis < rank; ++axis) {
    const auto of = [&](const TfLiteTensor& it) -> int64_t {
      return it.type == kTfLiteInt64 ? it.data.i64[axis] : it.data.i32[axis];
    };
    const int64_t left = input.dims->data[axis] - of(begin), taken = output.dims->data[axis];
    if (of(begin) < 0 || taken > left || taken != (of(size) == -1 ? left : of(size))) return false;
  }
  return true;
}

// The inputs of a loop's body share the memory that its outputs are copied to. While this lives, an
// input that the body passes on as another of the loop's values has a copy of its own.
class PassedOn {
 public:
  PassedOn(TfLiteContext* body, const std::vector<int>& inputs, const std::vector<int>& outputs) {
    for (size_t at = 0; at < outputs.size(); ++at) {
      TfLiteTensor& tensor = body->tensors[outputs[at]];
      if (outputs[at] == inputs[at] || tensor.allocation_type != kTfLiteCustom) continue;
      char* const shared = tensor.data.raw;
      copies_.push_back({&tensor, shared, {shared, shared + tensor.bytes}});
      tensor.data.raw = copies_.back().bytes.data();
    }
  }
  ~PassedOn() {
    for (; !copies_.empty(); copies_.pop_back())
      copies_.back().tensor->data.raw = copies_.back().shared;
  }

 private:
  struct Copy {
    TfLiteTensor* tensor;
    char* shared;
    std::vector<char> bytes;
  };
  std::vector<Copy> copies_;
};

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
