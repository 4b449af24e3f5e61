// ruy's 8-bit kernels for ARMv7. strips.S multiplies; this adds the zero points' terms and the
// bias, scales, clamps and stores.
#include "ruy/platform.h"

#if RUY_PLATFORM_NEON_32

#include <arm_neon.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "neon/strips.h"
#include "ruy/kernel.h"

namespace forge_neon {
namespace {

using Params8Bit = ruy::KernelParams8bit<4, 2>;
constexpr int kTileRows = 4;
// Few enough that their sums, which are kept on the stack, stay in the first-level cache.
constexpr int kColumnsAtOnce = 64;

// Rounds once, as ruy's portable path does. vqdmulh drops 31 bits without rounding, which changes
// nothing as long as the rounding shift after it drops at least one more.
struct Scale {
  int32x4_t multiplier, left, right;

  Scale(int32x4_t fixedpoint, int32x4_t exponent)
      : multiplier(fixedpoint), right(vminq_s32(exponent, vdupq_n_s32(-1))) {
    left = vsubq_s32(exponent, right);
  }

  int32x4_t operator()(int32x4_t sums) const {
    return vrshlq_s32(vqdmulhq_s32(vqshlq_s32(sums, left), multiplier), right);
  }
};

// Adds the zero point to two columns of four values, clamps them, and stores them.
template <typename Dst>
class Output {
 public:
  explicit Output(const Params8Bit& params)
      : zero_point_(vdupq_n_s16(params.dst_zero_point)),
        lowest_(vdupq_n_s16(params.clamp_min)),
        highest_(vdupq_n_s16(params.clamp_max)) {}

  void Store(int32x4_t first, int32x4_t second, Dst* first_dst, Dst* second_dst) const {
    int16x8_t both = vqaddq_s16(vcombine_s16(vqmovn_s32(first), vqmovn_s32(second)), zero_point_);
    both = vmaxq_s16(vminq_s16(both, highest_), lowest_);
    const uint32x2_t bytes = vreinterpret_u32_s8(vmovn_s16(both));
    // vst1_lane_u32 may emit an alignment hint, and these addresses can be unaligned.
    // Operands: %P2 is `bytes`, with one column in each lane. %3 and %4 are the two destinations.
    using Column = Dst[kTileRows];
    asm("vst1.32 {%P2[0]}, [%3]\n vst1.32 {%P2[1]}, [%4]"
        : "=m"(*reinterpret_cast<Column*>(first_dst)), "=m"(*reinterpret_cast<Column*>(second_dst))
        : "w"(bytes), "r"(first_dst), "r"(second_dst));
  }

 private:
  int16x8_t zero_point_, lowest_, highest_;
};

// The same for 16-bit and 32-bit results, which must get the zero point before they are narrowed.
template <typename Dst>
class WideOutput {
 public:
  explicit WideOutput(const Params8Bit& params)
      : zero_point_(vdupq_n_s32(params.dst_zero_point)),
        lowest_(vdupq_n_s32(params.clamp_min)),
        highest_(vdupq_n_s32(params.clamp_max)) {}

  void Store(int32x4_t first, int32x4_t second, Dst* first_dst, Dst* second_dst) const {
    StoreColumn(first, first_dst);
    StoreColumn(second, second_dst);
  }

 private:
  void StoreColumn(int32x4_t values, Dst* dst) const {
    values = vmaxq_s32(vminq_s32(vqaddq_s32(values, zero_point_), highest_), lowest_);
    if constexpr (sizeof(Dst) == 2) {
      vst1_s16(dst, vmovn_s32(values));
    } else {
      vst1q_s32(dst, values);
    }
  }

  int32x4_t zero_point_, lowest_, highest_;
};

// Turns the sums of four rows into results, for an even number of columns. Without `kColumnTerms`,
// which TFLite's signed models never need, all columns get the same terms and scale.
template <typename Dst, bool kColumnTerms>
void Finish(const Params8Bit& params, int row, int col, int cols, const std::int32_t* sums,
            Dst* dst, int stride) {
  const bool by_column = kColumnTerms && params.flags & RUY_ASM_FLAG_CHANNEL_DIMENSION_IS_COL;
  const bool has_bias = params.flags & RUY_ASM_FLAG_HAS_BIAS;
  const bool per_channel = params.flags & RUY_ASM_FLAG_HAS_PERCHANNEL;

  const int32x4_t row_sums = vshrq_n_s32(vld1q_s32(params.lhs_sums + row), 1);
  int32x4_t terms = vmlsq_n_s32(vdupq_n_s32(params.prod_zp_depth), row_sums, params.rhs_zero_point);
  if (has_bias && !by_column) terms = vaddq_s32(terms, vld1q_s32(params.bias + row));
  const int channel = per_channel && !by_column ? row : 0;
  const bool scales_columns = per_channel && by_column;
  const Scale usual = scales_columns ? Scale(terms, terms)
                                     : Scale(vld1q_s32(params.multiplier_fixedpoint + channel),
                                             vld1q_s32(params.multiplier_exponent + channel));

  const auto column = [&](int at) {
    int32x4_t values = vaddq_s32(vld1q_s32(sums), terms);
    sums += kTileRows;
    Scale scale = usual;
    if constexpr (kColumnTerms) {
      std::uint32_t term = -std::uint32_t(params.lhs_zero_point) * params.rhs_sums[at];
      if (has_bias && by_column) term += params.bias[at];
      values = vaddq_s32(values, vdupq_n_s32(term));
      if (scales_columns) {
        scale = Scale(vld1q_dup_s32(params.multiplier_fixedpoint + at),
                      vld1q_dup_s32(params.multiplier_exponent + at));
      }
    }
    return sizeof(Dst) == 4 ? values : scale(values);
  };

  const std::conditional_t<sizeof(Dst) == 1, Output<Dst>, WideOutput<Dst>> output(params);
  for (const int end = col + cols; col < end; col += 2, dst += 2 * stride) {
    const int32x4_t first = column(col);
    const int32x4_t second = column(col + 1);
    output.Store(first, second, dst, dst + stride);
  }
}

template <typename Dst>
void Run(const Params8Bit& params, Multiply8Bit* quick, Multiply8Bit* full) {
  const bool column_terms =
      params.lhs_zero_point || params.flags & RUY_ASM_FLAG_CHANNEL_DIMENSION_IS_COL;
  const auto finish = column_terms ? Finish<Dst, true> : Finish<Dst, false>;
  const int depth = params.depth, stride = params.dst_stride / sizeof(Dst);
  const int end_row = std::min(params.last_row + kTileRows, params.dst_rows);
  const int end_col = std::min(params.last_col + 2, params.dst_cols);
  alignas(16) std::int32_t sums[kColumnsAtOnce * kTileRows];
  // The 4x1 loops write one column, but Finish reads two. Its second result is discarded.
  vst1q_s32(sums + kTileRows, vdupq_n_s32(0));

  for (int col = params.start_col; col < end_col; col += kColumnsAtOnce) {
    const int cols = std::min(kColumnsAtOnce, end_col - col), skipped = col - params.start_col;
    const auto* rhs = static_cast<const std::int8_t*>(params.rhs_base_ptr) + skipped * depth;
    const std::int8_t* lhs = params.lhs_base_ptr;
    Dst* dst = static_cast<Dst*>(params.dst_base_ptr) + skipped * stride;

    for (int row = params.start_row; row < end_row;
         row += kTileRows, lhs += kTileRows * depth, dst += kTileRows) {
      const std::int32_t* marks = params.lhs_sums + row;
      const bool holds_minimum = (marks[0] | marks[1] | marks[2] | marks[3]) & kHoldsMinimum;
      (holds_minimum ? full : quick)(lhs, rhs, depth, (cols + 1) / 2, sums);

      const int height = std::min(kTileRows, end_row - row);
      const int direct = height == kTileRows ? cols & ~1 : 0;
      if (direct) finish(params, row, col, direct, sums, dst, stride);
      if (direct == cols) continue;
      Dst edge[kColumnsAtOnce][kTileRows];
      finish(params, row, col + direct, cols - direct, sums + direct * kTileRows, edge[0],
             kTileRows);
      for (int at = direct; at < cols; ++at) {
        if (height == kTileRows) {
          std::memcpy(dst + at * stride, edge[at - direct], sizeof edge[0]);
        } else {
          for (int in = 0; in < kTileRows - 1; ++in) {
            if (in < height) dst[at * stride + in] = edge[at - direct][in];
          }
        }
      }
    }
  }
}

void RunForType(const Params8Bit& params, Multiply8Bit* quick, Multiply8Bit* full) {
  switch (params.dst_type_id) {
    // The values are clamped in 16 bits, so int8 and uint8 are stored in the same way.
    case RUY_ASM_TYPE_ID_UINT8:
    case RUY_ASM_TYPE_ID_INT8:
      return Run<std::uint8_t>(params, quick, full);
    case RUY_ASM_TYPE_ID_INT16:
      return Run<std::int16_t>(params, quick, full);
    default:
      return Run<std::int32_t>(params, quick, full);
  }
}

}  // namespace
}  // namespace forge_neon

namespace ruy {

void Kernel8bitNeon(const KernelParams8bit<4, 2>& params) {
  using namespace forge_neon;
  RunForType(params, forge_neon_8bit_4x2, forge_neon_8bit_4x2_full);
}

void Kernel8bitNeon1Col(const KernelParams8bit<4, 2>& params) {
  using namespace forge_neon;
  RunForType(params, forge_neon_8bit_4x1, forge_neon_8bit_4x1_full);
}

}  // namespace ruy

#endif
