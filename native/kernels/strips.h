// The data layout and functions shared by the packing code, the kernels and strips.S.
//
// A line is a row of the left-hand matrix or a column of the right-hand one. Its length is the
// depth.
//
// A strip is a group of packed lines at their full depth: 4 or 2 lines of 8-bit values, interleaved
// 16 at a time, or 8 or 4 lines of floats, interleaved one at a time. Strips follow each other in
// memory.
#ifndef FORGE_RUY_NEON_STRIPS_H_
#define FORGE_RUY_NEON_STRIPS_H_

#include <cstdint>

namespace forge_neon {

// The sum of two 8-bit products fits 16 bits, unless all four factors are -128. So the sum of a
// left-hand line is stored doubled, and its lowest bit says whether the line holds a -128.
constexpr std::int32_t kHoldsMinimum = 1;

struct FloatJob {
  const float* lhs;
  const float* rhs;
  // The initial value of each of the 8 rows' sums: the bias, or zeros.
  const float* start;
  float* dst;
  int dst_stride_bytes;
  int depth;
  float lowest, highest;
};

#pragma GCC visibility push(hidden)
extern "C" {

// One left-hand strip times `strips` right-hand ones. Writes 4 sums for each column.
// The `_full` forms are a quarter slower, but also correct where both sides hold -128.
using Multiply8Bit = void(const std::int8_t* lhs, const std::int8_t* rhs, int depth, int strips,
                          std::int32_t* sums);
Multiply8Bit forge_neon_8bit_4x2, forge_neon_8bit_4x2_full;
// The same for only the first column of one strip.
Multiply8Bit forge_neon_8bit_4x1, forge_neon_8bit_4x1_full;

// One left-hand strip times `strips` right-hand ones, clamped and stored.
void forge_neon_float_8x4(const FloatJob* job, int strips);
// The same for only the first column of one strip.
void forge_neon_float_8x1(const FloatJob* job);
}
#pragma GCC visibility pop

}  // namespace forge_neon

#endif
