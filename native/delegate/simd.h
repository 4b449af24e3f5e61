// A vector of floats for the instruction set that the including file is compiled for. Everything
// here is private to that file, so that the linker cannot mix up two instruction sets.
#ifndef FORGE_DELEGATE_SIMD_H_
#define FORGE_DELEGATE_SIMD_H_

#include <cstddef>
#include <cstdint>

#if defined(__ARM_NEON)
#include <arm_neon.h>
#elif defined(__SSE2__)
#include <immintrin.h>
#endif

#define FORGE_INLINE inline __attribute__((always_inline))
#define FORGE_LAMBDA __attribute__((always_inline))
#define FORGE_UNROLL _Pragma("GCC unroll 32")

namespace tflite::forge::delegate {
namespace {

#if defined(__AVX512F__)
constexpr size_t kLanes = 16, kRegisters = 32;
#elif defined(__AVX2__)
constexpr size_t kLanes = 8, kRegisters = 16;
#elif defined(__aarch64__)
constexpr size_t kLanes = 4, kRegisters = 32;
#else
constexpr size_t kLanes = 4, kRegisters = 16;
#endif

#if defined(__ARM_NEON)
using Vec = float32x4_t;
using Ints = int32x4_t;
#else
typedef float Vec __attribute__((vector_size(4 * kLanes)));
typedef int32_t Ints __attribute__((vector_size(4 * kLanes)));
#endif

#if defined(__ARM_NEON)
// On 32-bit ARM, GCC would turn the operators into scalar code, because NEON flushes denormals.
FORGE_INLINE Vec Splat(float x) { return vdupq_n_f32(x); }
FORGE_INLINE Vec Load(const float* from) { return vld1q_f32(from); }
FORGE_INLINE void Store(float* to, Vec x) { vst1q_f32(to, x); }
FORGE_INLINE Vec Add(Vec a, Vec b) { return vaddq_f32(a, b); }
FORGE_INLINE Vec Sub(Vec a, Vec b) { return vsubq_f32(a, b); }
FORGE_INLINE Vec Mul(Vec a, Vec b) { return vmulq_f32(a, b); }
FORGE_INLINE Vec Min(Vec a, Vec b) { return vminq_f32(a, b); }
FORGE_INLINE Vec Max(Vec a, Vec b) { return vmaxq_f32(a, b); }
FORGE_INLINE Vec IfLess(Vec a, Vec b, Vec yes, Vec no) {
#if defined(__aarch64__)
  return vbslq_f32(vcltq_f32(a, b), yes, no);
#else
  // GCC 14 turns even this intrinsic into four scalar comparisons.
  uint32x4_t is_less;
  asm("vcgt.f32 %q0, %q2, %q1" : "=w"(is_less) : "w"(a), "w"(b));
  return vbslq_f32(is_less, yes, no);
#endif
}
FORGE_INLINE Vec ToFloat(Ints x) { return vcvtq_f32_s32(x); }
#if defined(__ARM_FEATURE_FMA)
FORGE_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) { return vfmaq_f32(sum, a, b); }
#else
FORGE_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) { return vmlaq_f32(sum, a, b); }
#endif
#else
FORGE_INLINE Vec Splat(float x) { return x - Vec{}; }
typedef Vec Unaligned __attribute__((aligned(4)));
FORGE_INLINE Vec Load(const float* from) { return *reinterpret_cast<const Unaligned*>(from); }
FORGE_INLINE void Store(float* to, Vec x) { *reinterpret_cast<Unaligned*>(to) = x; }
FORGE_INLINE Vec Add(Vec a, Vec b) { return a + b; }
FORGE_INLINE Vec Sub(Vec a, Vec b) { return a - b; }
FORGE_INLINE Vec Mul(Vec a, Vec b) { return a * b; }
// If either is NaN, these give `b`.
#if defined(__AVX512F__)
FORGE_INLINE Vec Min(Vec a, Vec b) { return _mm512_maskz_min_ps(0xffff, a, b); }
FORGE_INLINE Vec Max(Vec a, Vec b) { return _mm512_maskz_max_ps(0xffff, a, b); }
#elif defined(__AVX2__)
FORGE_INLINE Vec Min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
FORGE_INLINE Vec Max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
#else
FORGE_INLINE Vec Min(Vec a, Vec b) { return a < b ? a : b; }
FORGE_INLINE Vec Max(Vec a, Vec b) { return a > b ? a : b; }
#endif
FORGE_INLINE Vec IfLess(Vec a, Vec b, Vec yes, Vec no) { return a < b ? yes : no; }
FORGE_INLINE Vec ToFloat(Ints x) { return __builtin_convertvector(x, Vec); }
FORGE_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) { return a * b + sum; }
#endif

FORGE_INLINE Vec Div(Vec a, Vec b) { return a / b; }

// For a divisor of at least 1. NEON has no division in 32-bit code.
FORGE_INLINE Vec DivByLarge(Vec a, Vec b) {
#if defined(__ARM_NEON) && !defined(__aarch64__)
  Vec inverse = vrecpeq_f32(b);
  inverse = Mul(inverse, vrecpsq_f32(inverse, b));
  return Mul(a, Mul(inverse, vrecpsq_f32(inverse, b)));
#else
  return a / b;
#endif
}

FORGE_INLINE Vec Sqrt(Vec x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#elif defined(__SSE2__)
  return _mm_sqrt_ps(x);
#elif defined(__aarch64__)
  return vsqrtq_f32(x);
#else
  for (size_t lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
#endif
}

// The ways to reach memory: a whole vector, or its first 1 to kLanes lanes.
struct Whole {
  FORGE_INLINE Vec Load(const float* from) const { return delegate::Load(from); }
  FORGE_INLINE void Store(float* to, Vec x) const { delegate::Store(to, x); }
};

struct Part {
#if defined(__AVX512F__)
  FORGE_INLINE explicit Part(size_t lanes) : mask((1u << lanes) - 1) {}
  FORGE_INLINE Vec Load(const float* from) const { return _mm512_maskz_loadu_ps(mask, from); }
  FORGE_INLINE void Store(float* to, Vec x) const { _mm512_mask_storeu_ps(to, mask, x); }
  __mmask16 mask;
#elif defined(__AVX2__)
  FORGE_INLINE explicit Part(size_t lanes)
      : lanes(lanes), mask(__m256i(Ints{0, 1, 2, 3, 4, 5, 6, 7} < int32_t(lanes))) {}
  FORGE_INLINE Vec Load(const float* from) const { return _mm256_maskload_ps(from, mask); }
  // A masked store is very slow on AMD's cores.
  FORGE_INLINE void Store(float* to, Vec x) const {
    if (lanes & 8) return delegate::Store(to, x);
    __m128 half = _mm256_castps256_ps128(x);
    if (lanes & 4) _mm_storeu_ps(to, half), to += 4, half = _mm256_extractf128_ps(x, 1);
    if (lanes & 2) to[0] = half[0], to[1] = half[1], to += 2, half = _mm_movehl_ps(half, half);
    if (lanes & 1) to[0] = half[0];
  }
  size_t lanes;
  __m256i mask;
#else
  FORGE_INLINE explicit Part(size_t lanes) : lanes(lanes) {}
  // Every buffer has 16 spare bytes, which XNNPACK's microkernels need too.
  FORGE_INLINE Vec Load(const float* from) const { return delegate::Load(from); }
  FORGE_INLINE void Store(float* to, Vec x) const {
    if (lanes == 4) return delegate::Store(to, x);
    to[0] = x[0];
    if (lanes > 1) to[1] = x[1];
    if (lanes > 2) to[2] = x[2];
  }
  size_t lanes;
#endif
};

template <size_t kValue>
struct Constant {
  static constexpr size_t value = kValue;
};

// Covers `count` floats with calls of visit(Constant<vectors>, Whole or Part).
template <size_t kUnroll, typename Visit>
FORGE_INLINE void Cover(size_t count, Visit visit) {
  for (; count >= kUnroll * kLanes; count -= kUnroll * kLanes) visit(Constant<kUnroll>(), Whole());
  if (!count) return;
  if constexpr (kUnroll > 2) {
    if (count >= 2 * kLanes) visit(Constant<2>(), Whole()), count -= 2 * kLanes;
  }
  if constexpr (kUnroll > 1) {
    if (count >= kLanes) visit(Constant<1>(), Whole()), count -= kLanes;
  }
  if (count) visit(Constant<1>(), Part(count));
}

// Moves on by one vector. A 32-bit NEON load or store takes no offset, but can advance its pointer.
template <typename Float>
FORGE_INLINE void Advance(Float*& pointer) {
  pointer += kLanes;
#if defined(__arm__)
  asm("" : "+r"(pointer));
#endif
}

// An operand of Map is a pointer, which advances, or one vector for all elements.
template <typename Access>
FORGE_INLINE Vec Next(Access access, const float*& from) {
  const Vec x = access.Load(from);
  Advance(from);
  return x;
}
template <typename Access>
FORGE_INLINE Vec Next(Access, Vec& x) {
  return x;
}

// out[i] = function(operands[i]...). `out` may be one of the operands.
template <size_t kUnroll = 4, typename Function, typename... Operands>
FORGE_INLINE void Map(size_t count, float* out, Function function, Operands... operands) {
  Cover<kUnroll>(count, [&](auto vectors, auto access) FORGE_LAMBDA {
    constexpr size_t kVectors = decltype(vectors)::value;
    Vec results[kVectors];
    FORGE_UNROLL
    for (size_t v = 0; v < kVectors; ++v) results[v] = function(Next(access, operands)...);
    FORGE_UNROLL
    for (size_t v = 0; v < kVectors; ++v) access.Store(out, results[v]), Advance(out);
  });
}

}  // namespace
}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_SIMD_H_
