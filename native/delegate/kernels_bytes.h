// Products of int8 activations by int8 or int4 weights, with float results, for NEON cores that
// have no dot product. They add neighbouring products in 16 bits. Only kernels.cc includes this.
#ifndef FORGE_DELEGATE_KERNELS_BYTES_H_
#define FORGE_DELEGATE_KERNELS_BYTES_H_

#include "forge/delegate/kernels_elementwise.h"

#if defined(__ARM_NEON)
namespace tflite::forge::delegate {
namespace {

FORGE_INLINE int16x8_t AddHighProducts(int8x16_t a, int8x16_t b, int16x8_t sum) {
#if defined(__aarch64__)
  // GCC would copy the high halves to other registers first.
  asm("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
#else
  return vmlal_s8(sum, vget_high_s8(a), vget_high_s8(b));
#endif
}

FORGE_INLINE int16x8_t Multiply(int8x16_t a, int8x16_t b) {
  return AddHighProducts(a, b, vmull_s8(vget_low_s8(a), vget_low_s8(b)));
}

FORGE_INLINE int16x8_t MultiplyAdd(int8x16_t a, int8x16_t b, int16x8_t sum) {
  return AddHighProducts(a, b, vmlal_s8(sum, vget_low_s8(a), vget_low_s8(b)));
}

// Lane i of the result is the sum of the lanes of x[i].
FORGE_INLINE Ints Totals(const Ints* x) {
#if defined(__aarch64__)
  return vpaddq_s32(vpaddq_s32(x[0], x[1]), vpaddq_s32(x[2], x[3]));
#else
  const auto halved = [](Ints y)
                          FORGE_LAMBDA { return vadd_s32(vget_low_s32(y), vget_high_s32(y)); };
  return vcombine_s32(vpadd_s32(halved(x[0]), halved(x[1])), vpadd_s32(halved(x[2]), halved(x[3])));
#endif
}

FORGE_INLINE Vec Totals(const Vec* x) {
#if defined(__aarch64__)
  return vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3]));
#else
  const auto halved = [](Vec y)
                          FORGE_LAMBDA { return vadd_f32(vget_low_f32(y), vget_high_f32(y)); };
  return vcombine_f32(vpadd_f32(halved(x[0]), halved(x[1])), vpadd_f32(halved(x[2]), halved(x[3])));
#endif
}

// Hiding the pointer from the compiler makes the loads of 32-bit code advance it themselves.
FORGE_INLINE int8x16_t Take(const int8_t*& from) {
  const int8x16_t bytes = vld1q_s8(from);
  from += 16;
#if !defined(__aarch64__)
  asm("" : "+r"(from));
#endif
  return bytes;
}

template <size_t kRows, ByteWeights kKind>
void ByteRows(const ByteProduct& p, size_t row) {
  constexpr size_t kStep = kKind == kInt8Weights ? 16 : 32;
  const size_t steps = (p.depth + kStep - 1) / kStep;
  const int8_t* weights = p.weights;
  for (size_t column = 0; column < p.columns; column += 4) {
    const int8_t* a[kRows];
    FORGE_UNROLL
    for (size_t r = 0; r < kRows; ++r) a[r] = p.a + (row + r) * p.a_stride;
    Ints sums[kRows][4] = {};
    Vec scaled[kRows][4] = {};
    size_t left = steps;
    do {
      int8x16_t first[kRows], second[kRows];
      FORGE_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        first[r] = Take(a[r]);
        if (kKind != kInt8Weights) second[r] = Take(a[r]);
      }
      const float* scales = reinterpret_cast<const float*>(weights);
      if (kKind == kBlockWeights) weights += 16;
      FORGE_UNROLL
      for (size_t c = 0; c < 4; ++c) {
        const int8x16_t bytes = Take(weights);
        FORGE_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
          const int16x8_t products =
              kKind == kInt8Weights
                  ? Multiply(first[r], bytes)
                  : MultiplyAdd(second[r], vshrq_n_s8(bytes, 4),
                                Multiply(first[r], vshrq_n_s8(vshlq_n_s8(bytes, 4), 4)));
          if (kKind == kBlockWeights) {
            scaled[r][c] =
                MulAdd(ToFloat(vpaddlq_s16(products)), vld1q_dup_f32(scales + c), scaled[r][c]);
          } else {
            sums[r][c] = vpadalq_s16(sums[r][c], products);
          }
        }
      }
    } while (--left);
    const float* trailer = reinterpret_cast<const float*>(weights);
    weights += 48;
    const Vec low = Splat(p.range.low), high = Splat(p.range.high);
    FORGE_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const RowScale scale = p.scales[p.by_row ? row + r : 0];
      const Vec sum =
          kKind == kBlockWeights
              ? MulAdd(Load(trailer), ToFloat(vdupq_n_s32(scale.zero)), Totals(scaled[r]))
              : ToFloat(vmlaq_n_s32(Totals(sums[r]), Ints(Load(trailer)), scale.zero));
      const Vec result = Clamp(
          MulAdd(Mul(sum, Splat(scale.scale)), Load(trailer + 4), Load(trailer + 8)), low, high);
      Part(p.columns - column < 4 ? p.columns - column : 4)
          .Store(p.c + (row + r) * p.c_stride + column, result);
    }
  }
}

template <ByteWeights kKind>
void MultiplyBytes(const ByteProduct& product) {
  const ByteProduct p = product;
  size_t row = 0;
  if constexpr (kRegisters == 32) {
    for (; row + 4 <= p.rows; row += 4) ByteRows<4, kKind>(p, row);
  }
  // With int4, two rows need more registers than 32-bit code has.
  if constexpr (kRegisters == 32 || kKind == kInt8Weights) {
    for (; row + 2 <= p.rows; row += 2) ByteRows<2, kKind>(p, row);
  }
  for (; row < p.rows; ++row) ByteRows<1, kKind>(p, row);
}

int32_t SumBytes(size_t count, const int8_t* in) {
  Ints sums = {};
  for (; count >= 16; count -= 16, in += 16) sums = vpadalq_s16(sums, vpaddlq_s8(vld1q_s8(in)));
  int32_t sum = sums[0] + sums[1] + sums[2] + sums[3];
  while (count--) sum += *in++;
  return sum;
}

}  // namespace
}  // namespace tflite::forge::delegate
#endif

#endif  // FORGE_DELEGATE_KERNELS_BYTES_H_
