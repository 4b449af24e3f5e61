// ruy's float kernel for ARMv7: whole tiles are stored directly, and partial ones via a buffer.
#include "ruy/platform.h"

#if RUY_PLATFORM_NEON_32

#include <algorithm>
#include <limits>

#include "neon/strips.h"
#include "ruy/kernel.h"

namespace ruy {

void KernelFloat32Neon(const KernelParamsFloat<8, 4>& params) {
  constexpr int kRows = 8, kCols = 4;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const bool has_bias = params.flags & RUY_ASM_FLAG_HAS_BIAS;
  const bool by_column = params.flags & RUY_ASM_FLAG_CHANNEL_DIMENSION_IS_COL;
  const bool has_column_bias = has_bias && by_column;
  const int depth = params.depth, stride = params.dst_stride / sizeof(float);
  const int rows = std::min(params.last_row + kRows, params.dst_rows) - params.start_row;
  const int cols = std::min(params.last_col + kCols, params.dst_cols) - params.start_col;

  for (int row = 0; row < rows; row += kRows) {
    const int height = std::min(kRows, rows - row);
    float* const dst = params.dst_base_ptr + row;
    forge_neon::FloatJob job = {
        params.lhs_base_ptr + row * depth,
        params.rhs_base_ptr,
        has_bias && !by_column ? params.bias + params.start_row + row : params.zero_data,
        dst,
        params.dst_stride,
        depth,
        params.clamp_min,
        params.clamp_max,
    };
    int col = 0;
    if (height == kRows && !has_column_bias) {
      if (cols == 1) {
        forge_neon::forge_neon_float_8x1(&job);
        continue;
      }
      col = cols / kCols * kCols;
      if (col) forge_neon::forge_neon_float_8x4(&job, col / kCols);
    }

    float tile[kCols][kRows];
    job.dst = tile[0];
    job.dst_stride_bytes = sizeof tile[0];
    if (has_column_bias) {
      job.lowest = -kInfinity;
      job.highest = kInfinity;
    }
    for (; col < cols; col += kCols) {
      const int width = std::min(kCols, cols - col);
      job.rhs = params.rhs_base_ptr + col * depth;
      if (width == 1) {
        forge_neon::forge_neon_float_8x1(&job);
      } else {
        forge_neon::forge_neon_float_8x4(&job, 1);
      }
      for (int at = 0; at < width; ++at) {
        if (has_column_bias) {
          const float bias = params.bias[params.start_col + col + at];
          for (float& sum : tile[at]) {
            sum = std::max(std::min(sum + bias, params.clamp_max), params.clamp_min);
          }
        }
        std::copy_n(tile[at], height, dst + (col + at) * stride);
      }
    }
  }
}

}  // namespace ruy

#endif
