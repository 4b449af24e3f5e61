// Reads and writes the numbers that a tensor stands for, in every way in which they are stored.
#ifndef FORGE_FIXES_REAL_VALUES_H_
#define FORGE_FIXES_REAL_VALUES_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "tensorflow/lite/core/c/common.h"

namespace tflite::forge {

// 2.14 lacks this type. A byte holds four values, the first in its lowest bits.
constexpr auto kInt2 = static_cast<TfLiteType>(20);

// Blockwise quantization, which 2.14 lacks: a scale for every `size` values along the last axis,
// and no zero point. `TfLiteQuantization::params` points to one of these.
constexpr int kBlockwise = 2;
struct Blocks {
  // The index of a constant float16 tensor in the same subgraph.
  int scales;
  int size;
};

inline const Blocks* BlocksOf(const TfLiteTensor& tensor) {
  if (tensor.quantization.type != kBlockwise) return nullptr;
  return static_cast<const Blocks*>(tensor.quantization.params);
}

inline const TfLiteAffineQuantization* AffineOf(const TfLiteTensor& tensor) {
  if (tensor.quantization.type != kTfLiteAffineQuantization) return nullptr;
  const auto* affine = static_cast<const TfLiteAffineQuantization*>(tensor.quantization.params);
  return affine && affine->scale && affine->zero_point ? affine : nullptr;
}

inline float FromHalf(uint16_t half) {
  const uint32_t magnitude = half & 0x7fff;
  uint32_t bits = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
  float value;
  std::memcpy(&value, &bits, sizeof value);
  if (magnitude < 0x400) value = magnitude * 0x1p-24f;
  return half >> 15 ? -value : value;
}

inline uint16_t ToHalf(float value) {
  const int sign = std::signbit(value) << 15;
  const float size = std::fabs(value);
  if (!(size < 65520)) return sign | (std::isnan(size) ? 0x7e00 : 0x7c00);
  // The rounded significand carries its leading bit into the exponent.
  int exponent;
  std::frexp(std::max(size, 0x1p-14f), &exponent);
  return sign | (((exponent + 13) << 10) + std::lrint(std::ldexp(size, 11 - exponent)));
}

// Element `at` of int4 data. The first of each pair is in the low four bits.
inline int8_t Int4At(const void* data, size_t at) {
  const uint8_t pair = static_cast<const uint8_t*>(data)[at / 2];
  return static_cast<int8_t>(at % 2 ? pair : pair << 4) >> 4;
}

// Elements `start` to `start + count` as they are stored, before any scale applies.
inline void ReadStored(const TfLiteTensor& tensor, size_t start, size_t count, float* to) {
  const TfLitePtrUnion data = tensor.data;
  switch (static_cast<int>(tensor.type)) {
    case kInt2:
      for (size_t at = start; at < start + count; ++at) {
        *to++ = static_cast<int8_t>(data.uint8[at / 4] << (6 - at % 4 * 2)) >> 6;
      }
      break;
    case kTfLiteFloat16:
      for (size_t at = 0; at < count; ++at) to[at] = FromHalf(data.f16[start + at].data);
      break;
    case kTfLiteInt4:
      for (size_t at = 0; at < count; ++at) to[at] = Int4At(data.raw, start + at);
      break;
    case kTfLiteInt8:
      std::copy_n(data.int8 + start, count, to);
      break;
    case kTfLiteUInt8:
      std::copy_n(data.uint8 + start, count, to);
      break;
    case kTfLiteInt16:
      std::copy_n(data.i16 + start, count, to);
      break;
    case kTfLiteInt32:
      std::copy_n(data.i32 + start, count, to);
      break;
    case kTfLiteInt64:
      std::copy_n(data.i64 + start, count, to);
      break;
    default:
      std::copy_n(data.f + start, count, to);
  }
}

// The real values of elements `start` to `start + count`. `tensors` are those of the subgraph.
inline void ReadReals(const TfLiteTensor* tensors, const TfLiteTensor& tensor, size_t start,
                      size_t count, float* to) {
  ReadStored(tensor, start, count, to);
  const Blocks* blocks = BlocksOf(tensor);
  const TfLiteAffineQuantization* affine = AffineOf(tensor);
  if (tensor.type == kTfLiteFloat32 || tensor.type == kTfLiteFloat16 || !(blocks || affine)) return;
  // How many elements in a row share a scale.
  size_t run = blocks ? blocks->size : start + count;
  if (affine && affine->scale->size > 1) {
    run = 1;
    for (int axis = tensor.dims->size - 1; axis > affine->quantized_dimension; --axis) {
      run *= tensor.dims->data[axis];
    }
  }
  for (size_t at = 0; at < count;) {
    const size_t number = (start + at) / run, end = std::min((number + 1) * run - start, count);
    const float scale = blocks ? FromHalf(tensors[blocks->scales].data.f16[number].data)
                               : affine->scale->data[number % affine->scale->size];
    const float zero = blocks ? 0 : affine->zero_point->data[number % affine->zero_point->size];
    for (; at < end; ++at) to[at] = (to[at] - zero) * scale;
  }
}

// Fills a tensor of float16, or of int4, int8 or int16 with at most one scale. Integers saturate,
// and NaN becomes the lowest.
inline void WriteReals(const float* from, size_t count, TfLiteTensor* tensor) {
  const TfLitePtrUnion data = tensor->data;
  const TfLiteType type = tensor->type;
  const float scale = AffineOf(*tensor) ? tensor->params.scale : 1;
  const float most = type == kTfLiteInt4 ? 7 : type == kTfLiteInt8 ? INT8_MAX : INT16_MAX;
  for (size_t at = 0; at < count; ++at) {
    if (type == kTfLiteFloat16) {
      data.f16[at].data = ToHalf(from[at]);
      continue;
    }
    const float steps = std::round(from[at] / scale) + tensor->params.zero_point;
    const int stored = steps > -most - 1 ? std::min(steps, most) : -most - 1;
    if (type == kTfLiteInt16) {
      data.i16[at] = stored;
    } else if (type == kTfLiteInt8) {
      data.int8[at] = stored;
    } else {
      data.uint8[at / 2] = at % 2 ? data.uint8[at / 2] | (stored & 15) << 4 : stored & 15;
    }
  }
}

}  // namespace tflite::forge

#endif  // FORGE_FIXES_REAL_VALUES_H_
