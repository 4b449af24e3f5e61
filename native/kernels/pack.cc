// ruy's packing functions for ARMv7. None reads beyond the last value of its source.
#include "ruy/platform.h"

#if RUY_PLATFORM_NEON_32

#include <arm_neon.h>

#include <algorithm>
#include <cstring>

#include "neon/strips.h"
#include "ruy/pack.h"

namespace forge_neon {
namespace {

// Loads up to 8 bytes. The lanes from `count` on keep the value of `fill`.
inline uint8x8_t LoadUpTo8(const std::uint8_t* src, int count, uint8x8_t fill) {
  if (count >= 8) return vld1_u8(src);
  // Pieces are loaded from the end, and each shifts the pieces loaded before it to higher lanes.
  if (count & 1) fill = vext_u8(vld1_dup_u8(src + count - 1), fill, 7);
  if (count & 2) {
    std::uint16_t piece;
    std::memcpy(&piece, src + (count & 4), sizeof piece);
    fill = vext_u8(vreinterpret_u8_u16(vdup_n_u16(piece)), fill, 6);
  }
  if (count & 4) {
    std::uint32_t piece;
    std::memcpy(&piece, src, sizeof piece);
    fill = vext_u8(vreinterpret_u8_u32(vdup_n_u32(piece)), fill, 4);
  }
  return fill;
}

// Packs one line, and tracks its sum and its minimum.
struct LineFacts {
  int32x4_t sums = vdupq_n_s32(0);
  int8x16_t least = vdupq_n_s8(0);

  void Pack(uint8x16_t bytes, uint8x16_t flip, std::int8_t* packed) {
    const int8x16_t values = vreinterpretq_s8_u8(veorq_u8(bytes, flip));
    vst1q_s8(packed, values);
    sums = vpadalq_s16(sums, vpaddlq_s8(values));
    least = vminq_s8(least, values);
  }

  // The sum as it is stored. A strip of four `lines` is a left-hand one: see kHoldsMinimum.
  int32x2_t Summary(int lines) const {
    int32x2_t sum = vadd_s32(vget_low_s32(sums), vget_high_s32(sums));
    sum = vpadd_s32(sum, sum);
    if (lines != 4) return sum;
    const int8x8_t half = vmin_s8(vget_low_s8(least), vget_high_s8(least));
    uint32x2_t found = vreinterpret_u32_u8(vceq_s8(half, vdup_n_s8(-128)));
    found = vmin_u32(vpmax_u32(found, found), vdup_n_u32(kHoldsMinimum));
    return vsli_n_s32(vreinterpret_s32_u32(found), sum, 1);
  }
};

// Packs two lines at a time, because more would not fit in the registers.
template <int kLines>
inline void PackTwoLines(const ruy::PackParams8bit& params, int line, const void* first_src,
                         int first_step, const void* second_src, int second_step) {
  const auto* first = static_cast<const std::uint8_t*>(first_src);
  const auto* second = static_cast<const std::uint8_t*>(second_src);
  auto* packed = const_cast<std::int8_t*>(params.packed_ptr) + 16 * line;
  const uint8x16_t flip = vdupq_n_u8(params.input_xor);
  LineFacts first_facts, second_facts;
  int left = params.src_rows;
  for (; left >= 16; left -= 16, first += first_step, second += second_step) {
    const uint8x16_t first_bytes = vld1q_u8(first), second_bytes = vld1q_u8(second);
    first_facts.Pack(first_bytes, flip, packed);
    second_facts.Pack(second_bytes, flip, packed + 16);
    packed += 16 * kLines;
  }
  if (left) {
    const uint8x8_t fill = vdup_n_u8(params.src_zero_point);
    const auto rest = [&](const std::uint8_t* src) {
      return left > 8 ? vcombine_u8(vld1_u8(src), LoadUpTo8(src + 8, left - 8, fill))
                      : vcombine_u8(LoadUpTo8(src, left, fill), fill);
    };
    first_facts.Pack(rest(first), flip, packed);
    second_facts.Pack(rest(second), flip, packed + 16);
  }
  vst1_s32(const_cast<std::int32_t*>(params.sums_ptr) + line,
           vext_s32(first_facts.Summary(kLines), second_facts.Summary(kLines), 1));
}

// Transposes the 8 x 8 bytes in the lower halves, and those in the upper ones.
inline void TransposeHalves(uint8x16_t (&lines)[8]) {
  for (int round = 0; round < 3; ++round) {
    uint8x16_t mixed[8];
    for (int at = 0; at < 4; ++at) {
      const uint8x8x2_t low = vzip_u8(vget_low_u8(lines[at]), vget_low_u8(lines[at + 4]));
      const uint8x8x2_t high = vzip_u8(vget_high_u8(lines[at]), vget_high_u8(lines[at + 4]));
      mixed[2 * at] = vcombine_u8(low.val[0], high.val[0]);
      mixed[2 * at + 1] = vcombine_u8(low.val[1], high.val[1]);
    }
    std::copy_n(mixed, 8, lines);
  }
}

}  // namespace
}  // namespace forge_neon

namespace ruy {

void Pack8bitColMajorForNeon4Cols(const PackParams8bit& params) {
  forge_neon::PackTwoLines<4>(params, 0, params.src_ptr0, params.src_inc0, params.src_ptr1,
                              params.src_inc1);
  forge_neon::PackTwoLines<4>(params, 2, params.src_ptr2, params.src_inc2, params.src_ptr3,
                              params.src_inc3);
}

void Pack8bitColMajorForNeon2Cols(const PackParams8bit& params) {
  forge_neon::PackTwoLines<2>(params, 0, params.src_ptr0, params.src_inc0, params.src_ptr1,
                              params.src_inc1);
}

// Packs 16 steps of depth for each line from `start_col` on, and adds to their sums.
void Pack8bitRowMajorForNeon(const std::uint8_t* src_ptr, int src_stride, int src_rows,
                             int src_cols, int block_row, int start_col, int end_col,
                             std::int8_t* packed_ptr, int packed_stride, int packed_zero_point,
                             std::int32_t* sums_ptr, int input_xor, int kernel_cols) {
  using namespace forge_neon;
  const uint8x16_t flip = vdupq_n_u8(input_xor);
  const uint8x8_t fill = vdup_n_u8(packed_zero_point ^ input_xor);
  const std::int32_t mark = kernel_cols == 4 ? kHoldsMinimum : 0;
  const int steps = src_rows - block_row;
  for (int col = start_col; col < end_col; col += 8, src_ptr += 8) {
    const int width = std::max(0, src_cols - col);
    const auto step = [&](int at) {
      return at < steps ? LoadUpTo8(src_ptr + at * src_stride, width, fill) : fill;
    };
    uint8x16_t lines[8];
    for (int at = 0; at < 8; ++at) lines[at] = vcombine_u8(step(at), step(at + 8));
    TransposeHalves(lines);
    for (int at = 0; at < std::min(8, end_col - col); ++at) {
      const int line = col + at - start_col, in_strip = line & (kernel_cols - 1);
      LineFacts facts;
      facts.Pack(lines[at], flip, packed_ptr + (line - in_strip) * packed_stride + 16 * in_strip);
      const std::int32_t more = vget_lane_s32(facts.Summary(kernel_cols), 0);
      sums_ptr[col + at] = (sums_ptr[col + at] + (more & ~mark)) | (more & mark);
    }
  }
}

// Interleaves four lines. Bit N of `src_inc` is clear where line N is four zeros that repeat.
void PackFloatColMajorForNeon(const float* src_ptr0, const float* src_ptr1, const float* src_ptr2,
                              const float* src_ptr3, int src_inc, int src_rows, float* packed_ptr,
                              int stride) {
  const int step0 = src_inc << 4 & 16, step1 = src_inc << 3 & 16;
  const int step2 = src_inc << 2 & 16, step3 = src_inc << 1 & 16;
  for (; src_rows >= 4; src_rows -= 4) {
    // q8-q11 hold four values of lines 0-3. After the transposition, each holds one step of depth.
    asm volatile(
        "vld1.32 {d16-d17}, [%[src0]], %[step0]\n"
        "vld1.32 {d18-d19}, [%[src1]], %[step1]\n"
        "vld1.32 {d20-d21}, [%[src2]], %[step2]\n"
        "vld1.32 {d22-d23}, [%[src3]], %[step3]\n"
        "vtrn.32 q8, q9\n"
        "vtrn.32 q10, q11\n"
        "vswp d17, d20\n"
        "vswp d19, d22\n"
        "vst1.32 {d16-d17}, [%[packed]], %[stride]\n"
        "vst1.32 {d18-d19}, [%[packed]], %[stride]\n"
        "vst1.32 {d20-d21}, [%[packed]], %[stride]\n"
        "vst1.32 {d22-d23}, [%[packed]], %[stride]\n"
        : [src0] "+r"(src_ptr0), [src1] "+r"(src_ptr1), [src2] "+r"(src_ptr2),
          [src3] "+r"(src_ptr3), [packed] "+r"(packed_ptr)
        : [step0] "r"(step0), [step1] "r"(step1), [step2] "r"(step2), [step3] "r"(step3),
          [stride] "r"(stride)
        : "q8", "q9", "q10", "q11", "memory");
  }
  for (int at = 0; at < src_rows; ++at, packed_ptr += stride / sizeof(float)) {
    packed_ptr[0] = src_ptr0[at];
    packed_ptr[1] = src_ptr1[at];
    packed_ptr[2] = src_ptr2[at];
    packed_ptr[3] = src_ptr3[at];
  }
}

}  // namespace ruy

#endif
