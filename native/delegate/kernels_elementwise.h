// Kernels that work on elements and on rows. Only kernels.cc includes this.
#ifndef FORGE_DELEGATE_KERNELS_ELEMENTWISE_H_
#define FORGE_DELEGATE_KERNELS_ELEMENTWISE_H_

#include "forge/delegate/kernels.h"
#include "forge/delegate/simd.h"

namespace tflite::forge::delegate {
namespace {

// Adding this to a small float leaves the nearest integer in its low bits.
constexpr float kRounder = 0x1.8p23f;

FORGE_INLINE Vec Clamp(Vec x, Vec low, Vec high) { return Min(high, Max(low, x)); }
FORGE_INLINE Vec Prelu(Vec x, Vec slope) { return IfLess(x, Vec{}, Mul(x, slope), x); }
FORGE_INLINE Vec Square(Vec x) { return Mul(x, x); }
FORGE_INLINE Vec SquaredDifference(Vec a, Vec b) { return Square(Sub(a, b)); }
FORGE_INLINE Vec Abs(Vec x) { return Vec(Ints(x) & INT32_MAX); }
FORGE_INLINE Vec Neg(Vec x) { return Vec(Ints(x) ^ INT32_MIN); }
FORGE_INLINE Vec Rsqrt(Vec x) { return Div(Splat(1), Sqrt(x)); }

FORGE_INLINE Vec HardSwish(Vec x) {
  return Mul(x, Clamp(MulAdd(x, Splat(1.f / 6), Splat(0.5f)), Vec{}, Splat(1)));
}

// exp(x - n ln 2), where that argument is at most ln 2 / 2 in size. The minimax polynomial has a
// relative error of 1e-7.
FORGE_INLINE Vec ExpOfRemainder(Vec x, Vec n) {
  // The first part of ln 2 has few bits, so its product is exact.
  const Vec r = MulAdd(n, Splat(-1.42860677e-6f), MulAdd(n, Splat(-0x1.62e4p-1f), x));
  Vec sum = MulAdd(r, Splat(0.00829031318f), Splat(0.0418979377f));
  sum = MulAdd(r, sum, Splat(0.166676357f));
  sum = MulAdd(r, sum, Splat(0.499991506f));
  sum = MulAdd(r, sum, Splat(0.999999702f));
  return MulAdd(r, sum, Splat(1));
}

// For x from -88 to 89. Below -87.7 the result is zero, and above 88.4 infinite.
FORGE_INLINE Vec ExpInRange(Vec x) {
  const Vec biased = MulAdd(x, Splat(1.44269504f), Splat(kRounder + 127));
  return Mul(Vec(Ints(biased) << 23), ExpOfRemainder(x, Sub(biased, Splat(kRounder + 127))));
}

FORGE_INLINE Vec Exp(Vec x) {
  x = Clamp(x, Splat(-104), Splat(89));
  const Vec rounded = MulAdd(x, Splat(1.44269504f), Splat(kRounder));
  // 2^n may not be a float even where the result is, so it is applied in two halves.
  const Ints n = Ints(rounded) - Ints(Splat(kRounder)), half = n >> 1;
  const Vec partly = Mul(ExpOfRemainder(x, ToFloat(n)), Vec((half + 127) << 23));
  return Mul(partly, Vec((n - half + 127) << 23));
}

// numerator / (1 + exp(x))
FORGE_INLINE Vec OverOnePlusExp(Vec numerator, Vec x) {
  return DivByLarge(numerator, Add(Splat(1), ExpInRange(Clamp(x, Splat(-88), Splat(89)))));
}
FORGE_INLINE Vec Sigmoid(Vec x) { return OverOnePlusExp(Splat(1), Neg(x)); }
FORGE_INLINE Vec Silu(Vec x) { return OverOnePlusExp(x, Neg(x)); }
// The normal distribution function is the sigmoid of an odd function, and this minimax polynomial
// for that gives an error under 1e-7. Unlike a fit of erf, it leaves nothing of a large negative
// input.
FORGE_INLINE Vec Gelu(Vec x) {
  const Vec square = Square(x);
  Vec sum = MulAdd(square, Splat(-3.6187271e-9f), Splat(2.67293757e-7f));
  sum = MulAdd(square, sum, Splat(-7.94622702e-6f));
  sum = MulAdd(square, sum, Splat(1.10555884e-4f));
  sum = MulAdd(square, sum, Splat(6.59095094e-5f));
  sum = MulAdd(square, sum, Splat(-0.0726678222f));
  return OverOnePlusExp(x, Mul(x, MulAdd(square, sum, Splat(-1.59576893f))));
}
// (1 + tanh(u)) / 2 is the sigmoid of 2u.
FORGE_INLINE Vec TanhGelu(Vec x) {
  constexpr float kSlope = -2 * 0.797884561f;
  return OverOnePlusExp(x, Mul(x, MulAdd(Square(x), Splat(kSlope * 0.044715f), Splat(kSlope))));
}

template <Vec (*kFunction)(Vec), size_t kUnroll>
void Each(size_t bytes, const void* in, void* out, const xnn_unary_uparams*) {
  const auto function = [](Vec x) FORGE_LAMBDA { return kFunction(x); };
  Map<kUnroll>(bytes / 4, static_cast<float*>(out), function, static_cast<const float*>(in));
}

template <Vec (*kFunction)(Vec, Vec), Scalar kScalar>
void BinaryRows(size_t rows, size_t columns, const float* a, size_t a_stride, const float* b,
                size_t b_stride, float* out) {
  const auto function = [](Vec x, Vec y) FORGE_LAMBDA { return kFunction(x, y); };
  for (; rows; --rows, a += a_stride, b += b_stride, out += columns) {
    if constexpr (kScalar == kNeither) Map(columns, out, function, a, b);
    if constexpr (kScalar == kSecond) Map(columns, out, function, a, Splat(*b));
    if constexpr (kScalar == kFirst) Map(columns, out, function, Splat(*a), b);
  }
}

template <bool kAdds, bool kSlopes, bool kClamps>
void FinishWith(size_t rows, size_t columns, const float* in, float* out, size_t stride,
                const Finish& finish) {
  const Vec low = Splat(finish.range.low), high = Splat(finish.range.high);
  const auto function = [&](Vec x, Vec addend, Vec slope) FORGE_LAMBDA {
    if (kAdds) x = Add(x, addend);
    if (kSlopes) x = Prelu(x, slope);
    return kClamps ? Clamp(x, low, high) : x;
  };
  // The compiler drops the loads of an operand that is not used.
  const float *addend = finish.addend, *slopes = finish.slopes;
  const size_t addend_stride = finish.addend_stride;
  for (; rows; --rows, in += stride, out += stride, addend += kAdds ? addend_stride : 0) {
    Map(columns, out, function, in, kAdds ? addend : in, kSlopes ? slopes : in);
  }
}

void FinishRows(size_t rows, size_t columns, const float* in, float* out, size_t stride,
                const Finish& finish) {
  static constexpr decltype(&FinishRows) kVariants[] = {
      FinishWith<false, false, true>, FinishWith<true, false, false>,
      FinishWith<false, true, false>, FinishWith<true, true, false>,
      FinishWith<false, false, true>, FinishWith<true, false, true>,
      FinishWith<false, true, true>,  FinishWith<true, true, true>};
  const int variant = !!finish.addend + 2 * !!finish.slopes + 4 * IsBounded(finish.range);
  if (!variant && in == out) return;
  if (columns == stride && !finish.slopes && (!finish.addend || finish.addend_stride == stride)) {
    columns *= rows, rows = 1;
  }
  kVariants[variant](rows, columns, in, out, stride, finish);
}

constexpr float kNeutral[kReductionCount] = {0, -kInfinity, kInfinity};

// Combines all lanes. Every lane of the result holds the answer.
template <Vec (*kCombine)(Vec, Vec)>
FORGE_INLINE Vec Across(Vec x) {
#if defined(__AVX512F__)
  x = kCombine(x, _mm512_maskz_shuffle_f32x4(0xffff, x, x, 0x4e));
  x = kCombine(x, _mm512_maskz_shuffle_f32x4(0xffff, x, x, 0xb1));
  x = kCombine(x, _mm512_maskz_permute_ps(0xffff, x, 0x4e));
  return kCombine(x, _mm512_maskz_permute_ps(0xffff, x, 0xb1));
#elif defined(__AVX2__)
  x = kCombine(x, _mm256_permute2f128_ps(x, x, 1));
  x = kCombine(x, _mm256_permute_ps(x, 0x4e));
  return kCombine(x, _mm256_permute_ps(x, 0xb1));
#elif defined(__ARM_NEON)
  x = kCombine(x, vextq_f32(x, x, 2));
  return kCombine(x, vrev64q_f32(x));
#else
  return kCombine(kCombine(Splat(x[0]), Splat(x[1])), kCombine(Splat(x[2]), Splat(x[3])));
#endif
}

// Replaces all but the first `count` lanes.
FORGE_INLINE Vec FirstLanes(size_t count, Vec x, Vec rest) {
  static constexpr float kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return IfLess(Load(kNumbers), Splat(int32_t(count)), x, rest);
}

template <Vec (*kCombine)(Vec, Vec), Reduction kKind>
FORGE_INLINE Vec ReduceRow(size_t count, const float* in) {
  const Vec neutral = Splat(kNeutral[kKind]);
  Vec totals[4] = {neutral, neutral, neutral, neutral};
  for (; count >= 4 * kLanes; count -= 4 * kLanes, in += 4 * kLanes) {
    FORGE_UNROLL
    for (size_t v = 0; v < 4; ++v) totals[v] = kCombine(totals[v], Load(in + v * kLanes));
  }
  Vec total = kCombine(kCombine(totals[0], totals[1]), kCombine(totals[2], totals[3]));
  for (; count >= kLanes; count -= kLanes, in += kLanes) total = kCombine(total, Load(in));
  if (count) total = kCombine(total, FirstLanes(count, Part(count).Load(in), neutral));
  return Across<kCombine>(total);
}

template <Vec (*kCombine)(Vec, Vec), Reduction kKind>
void Reduce(size_t outer, size_t count, size_t inner, const float* in, float factor, float* out) {
  if (inner == 1) {
    for (; outer; --outer, in += count) *out++ = ReduceRow<kCombine, kKind>(count, in)[0] * factor;
    return;
  }
  // A band of rows stays in the cache while its columns are visited, and keeps long sums accurate.
  constexpr size_t kBand = 64;
  for (; outer; --outer, in += count * inner, out += inner) {
    size_t done = 0;
    do {
      const size_t rows = count - done < kBand ? count - done : kBand;
      const Vec scale = Splat(done + rows == count ? factor : 1);
      size_t column = 0;
      Cover<4>(inner, [&](auto vectors, auto access) FORGE_LAMBDA {
        constexpr size_t kVectors = decltype(vectors)::value;
        Vec totals[kVectors];
        FORGE_UNROLL
        for (size_t v = 0; v < kVectors; ++v) totals[v] = Splat(kNeutral[kKind]);
        const float* from = in + done * inner + column;
        for (size_t row = rows; row; --row, from += inner) {
          FORGE_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            totals[v] = kCombine(totals[v], access.Load(from + v * kLanes));
          }
        }
        FORGE_UNROLL
        for (size_t v = 0; v < kVectors; ++v, column += kLanes) {
          if (done) totals[v] = kCombine(totals[v], access.Load(out + column));
          access.Store(out + column, Mul(totals[v], scale));
        }
      });
      done += rows;
    } while (done < count);
  }
}

// `beta` is positive.
void Softmax(size_t rows, size_t columns, const float* in, float beta, float* out) {
  const size_t whole = columns / kLanes * kLanes;
  for (; rows; --rows, in += columns, out += columns) {
    const Vec largest = ReduceRow<Max, kLargest>(columns, in);
    const auto weigh = [&](Vec x) FORGE_LAMBDA {
      return ExpInRange(Max(Splat(-88), Mul(Sub(x, largest), Splat(beta))));
    };
    Vec sum = {};
    _Pragma("GCC unroll 2") for (size_t at = 0; at < whole; at += kLanes) {
      const Vec weight = weigh(Load(in + at));
      Store(out + at, weight);
      sum = Add(sum, weight);
    }
    if (const size_t rest = columns - whole) {
      const Vec weight = FirstLanes(rest, weigh(Part(rest).Load(in + whole)), Vec{});
      Part(rest).Store(out + whole, weight);
      sum = Add(sum, weight);
    }
    const auto scale = [](Vec x, Vec factor) FORGE_LAMBDA { return Mul(x, factor); };
    Map(columns, out, scale, static_cast<const float*>(out), Splat(1 / Across<Add>(sum)[0]));
  }
}

void Interpolate(size_t pixels, size_t channels, const float* in, const uint32_t* first,
                 const uint32_t* second, const float* share, float* out) {
  const auto mix = [](Vec a, Vec b, Vec by) FORGE_LAMBDA { return MulAdd(Sub(b, a), by, a); };
  for (; pixels; --pixels, out += channels) {
    Map(channels, out, mix, in + *first++, in + *second++, Splat(*share++));
  }
}

typedef int16_t Shorts __attribute__((vector_size(2 * kLanes), aligned(2)));

void FromInt16(size_t count, const int16_t* in, float scale, float zero, float* out) {
  for (; count >= kLanes; count -= kLanes, in += kLanes, out += kLanes) {
#if defined(__ARM_NEON)
    const Ints wide = vmovl_s16(vld1_s16(in));
#else
    const Ints wide = __builtin_convertvector(*reinterpret_cast<const Shorts*>(in), Ints);
#endif
    Store(out, Mul(Sub(ToFloat(wide), Splat(zero)), Splat(scale)));
  }
  while (count--) *out++ = (*in++ - zero) * scale;
}

void ToInt16(size_t count, const float* in, float inverse_scale, float zero, int16_t* out) {
  const auto round = [&](Vec x) FORGE_LAMBDA {
    x = Clamp(MulAdd(x, Splat(inverse_scale), Splat(zero)), Splat(INT16_MIN), Splat(INT16_MAX));
    return Ints(Add(x, Splat(kRounder)));
  };
  for (; count >= kLanes; count -= kLanes, in += kLanes, out += kLanes) {
#if defined(__ARM_NEON)
    vst1_s16(out, vmovn_s32(round(Load(in))));
#else
    *reinterpret_cast<Shorts*>(out) = __builtin_convertvector(round(Load(in)), Shorts);
#endif
  }
  while (count--) *out++ = round(Splat(*in++))[0];
}

void SplitInt16(size_t count, const int16_t* in, int8_t* high, int8_t* low) {
  typedef int16_t Wide __attribute__((vector_size(32), aligned(2)));
  typedef int8_t Narrow __attribute__((vector_size(16), aligned(1)));
  for (; count >= 16; count -= 16, in += 16, high += 16, low += 16) {
    const Wide values = *reinterpret_cast<const Wide*>(in);
    *reinterpret_cast<Narrow*>(high) = __builtin_convertvector(values >> 8, Narrow);
    *reinterpret_cast<Narrow*>(low) = __builtin_convertvector(values, Narrow) ^ INT8_MIN;
  }
  for (; count; --count, ++in) *high++ = *in >> 8, *low++ = *in ^ 128;
}

// Copies runs of kChunk to 2 x kChunk bytes, as two chunks that may overlap.
template <size_t kChunk>
FORGE_INLINE void CopyEnds(size_t count, size_t bytes, const char* from, ptrdiff_t from_stride,
                           char* to, ptrdiff_t to_stride) {
  const size_t last = bytes - kChunk;
  if (!last) {
    for (; count; --count, from += from_stride, to += to_stride) __builtin_memcpy(to, from, kChunk);
  }
  for (; count; --count, from += from_stride, to += to_stride) {
    __builtin_memcpy(to, from, kChunk);
    __builtin_memcpy(to + last, from + last, kChunk);
  }
}

void CopyRuns(size_t count, size_t bytes, const char* from, ptrdiff_t from_stride, char* to,
              ptrdiff_t to_stride) {
#if defined(__ARM_NEON) && !defined(__aarch64__)
  // GCC's own expansion of memcpy does not use NEON here.
  if (bytes >= 16) {
    for (; count; --count, from += from_stride, to += to_stride) {
      const auto* source = reinterpret_cast<const uint8_t*>(from);
      auto* target = reinterpret_cast<uint8_t*>(to);
      vst1q_u8(target + bytes - 16, vld1q_u8(source + bytes - 16));
      _Pragma("GCC unroll 2") for (size_t chunks = (bytes - 1) / 16; chunks; --chunks) {
        vst1q_u8(target, vld1q_u8(source));
        source += 16, target += 16;
      }
    }
    return;
  }
#else
  if (bytes > 128) {
    for (; count; --count, from += from_stride, to += to_stride) __builtin_memcpy(to, from, bytes);
    return;
  }
  if (bytes >= 64) return CopyEnds<64>(count, bytes, from, from_stride, to, to_stride);
  if (bytes >= 32) return CopyEnds<32>(count, bytes, from, from_stride, to, to_stride);
  if (bytes >= 16) return CopyEnds<16>(count, bytes, from, from_stride, to, to_stride);
#endif
  if (bytes >= 8) return CopyEnds<8>(count, bytes, from, from_stride, to, to_stride);
  if (bytes >= 4) return CopyEnds<4>(count, bytes, from, from_stride, to, to_stride);
  if (bytes >= 2) return CopyEnds<2>(count, bytes, from, from_stride, to, to_stride);
  if (bytes) CopyEnds<1>(count, bytes, from, from_stride, to, to_stride);
}

}  // namespace
}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_KERNELS_ELEMENTWISE_H_
