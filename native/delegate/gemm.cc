#include "forge/delegate/gemm.h"

#include <cstring>

#include "cpuinfo.h"

namespace tflite::forge::delegate {
namespace {

// XNNPACK's assembly is scheduled for each ARM core, and prefetches the weights. Ours has less work
// around its inner loop, which pays where that loop is short and the core reorders instructions.
bool PrefersOwnKernel([[maybe_unused]] size_t columns, [[maybe_unused]] size_t depth) {
#if defined(__aarch64__)
  const cpuinfo_uarch core = cpuinfo_get_uarch(0)->uarch;
  const bool is_in_order = core == cpuinfo_uarch_cortex_a35 || core == cpuinfo_uarch_cortex_a53 ||
                           core == cpuinfo_uarch_cortex_a55r0 || core == cpuinfo_uarch_cortex_a55;
  if (xnn_init_f32_gemm_config()->log2_sr) return true;
  return columns <= 4 || (!is_in_order && depth <= 192);
#else
  return kernels->product;
#endif
}

// XNNPACK has no assembly for products with float results there, and compiled, its kernels spill.
bool LacksDotProduct() {
#if defined(__ARM_NEON)
  return !xnn_init_hardware_config()->use_arm_neon_dot;
#else
  return false;
#endif
}

const xnn_gemm_config* ConfigOf(Gemm::Format format) {
  if (format == Gemm::kInt8) return xnn_init_qs8_qc8w_gemm_config();
  if (format == Gemm::kUint8) return xnn_init_qu8_gemm_config();
  if (format == Gemm::kDynamic8) return xnn_init_qd8_f32_qc8w_gemm_config();
  if (format == Gemm::kDynamic4) return xnn_init_qd8_f32_qc4w_gemm_config();
  if (format == Gemm::kDynamicBlocks) return xnn_init_qd8_f32_qb4w_gemm_config();
  return format == Gemm::kHalf ? xnn_init_f16_gemm_config() : xnn_init_f32_gemm_config();
}

uint16_t ToBfloat16(float value) { return (float_as_uint32(value) + 0x8000) >> 16; }

}  // namespace

Gemm::Gemm(Format format, size_t columns, size_t depth, size_t block)
    : format(format), columns(columns), depth(depth), block(block) {
  finishes = format == kFloat && PrefersOwnKernel(columns, depth);
  if (finishes) {
    // Narrow panels take 8 rows at a time.
    mr = kernels->panel_rows == 4 ? 8 : 24;
    nr = kernels->panel_columns;
    panel_bytes = nr * (depth + 1) * sizeof(float);
    return;
  }
  if (format >= kDynamic8 && LacksDotProduct()) {
    // A step of int4 weights must not read further past a row than the spare bytes.
    if (format != kDynamic8 && depth % 32 == 0)
      byte_weights_ = format == kDynamic4 ? kInt4Weights : kBlockWeights;
    mr = nr = 4, a_unit = 1;
    const size_t steps = DivideUp(depth, byte_weights_ == kInt8Weights ? 16 : 32);
    panel_bytes = steps * (byte_weights_ == kBlockWeights ? 80 : 64) + 48;
    return;
  }
  config_ = ConfigOf(format);
  mr = config_->mr, nr = config_->nr;
  const size_t step = 1 << (config_->log2_kr + config_->log2_sr), padded = RoundUp(depth, step);
  // A column has its bias or the sum of its weights, then the weights, then its scale and bias.
  size_t bytes = (padded + 1) * sizeof(float);
  if (format != kFloat) a_unit = 1;
  if (format == kHalf) bytes = (padded + 1) * 2, a_unit = c_unit = 2;
  if (format == kInt8) bytes = 4 + padded + 4, c_unit = 1;
  if (format == kUint8) bytes = 4 + padded, c_unit = 1;
  if (format == kDynamic8) bytes = 4 + padded + 8;
  if (format == kDynamic4) bytes = 4 + RoundUp(depth, 2 * step) / 2 + 8;
  if (format == kDynamicBlocks) bytes = 4 + depth / 2 + depth / block * 2 + 4;
  panel_bytes = nr * bytes;
}

double Gemm::InstructionsPerRow() const {
  // Without dot products, a byte costs as much as a float.
  return double(columns) * (depth + 8) * (LacksDotProduct() ? sizeof(float) : a_unit) / 12;
}

void Gemm::SetRange(const Value& out, Range range, int weights_zero, float scale) {
  range_ = range;
  if (!config_) return;
  const auto& init = config_->init;
  const auto [low, high] = out.is_byte() ? out.Stored(range) : range;
  if (format == kInt8) {
    init.qs8_qc8w(&parameters_.qs8, out.zero, low, high);
  } else if (format == kUint8) {
    init.qu8(&parameters_.qu8, weights_zero, scale, out.zero, low, high);
  } else if (kFloatModels && format == kHalf) {
    init.f16(&parameters_.f16, xnn_float16_from_float(low), xnn_float16_from_float(high));
  } else if (format == kDynamic4) {
    init.f32_qc4w(&parameters_.qc4, low, high, 8);
  } else if (format == kDynamicBlocks) {
    init.f32_qb4w(&parameters_.qb4, low, high, 8, block);
  } else {
    init.f32(&parameters_.f32, low, high);
  }
}

void Gemm::PackFloats(size_t count, const float* from, size_t column_stride, size_t depth_stride,
                      const float* bias, char* to) const {
  const xnn_transposec_ukernel_fn transpose = xnn_init_transpose_config()->x32.const_size_ukernel;
  for (size_t column = 0; column < count; column += nr, to += panel_bytes) {
    const size_t used = std::min(nr, count - column);
    const size_t row_bytes = (finishes ? RoundUp(used, kernels->lanes) : nr) * sizeof(float);
    std::memset(to, 0, used * sizeof(float) < row_bytes ? (depth + 1) * row_bytes : row_bytes);
    if (bias) std::memcpy(to, bias + column, used * sizeof(float));
    const float* first = from + column * column_stride;
    if (column_stride == 1) {
      kernels->copy_runs(depth, used * sizeof(float), reinterpret_cast<const char*>(first),
                         depth_stride * sizeof(float), to + row_bytes, row_bytes);
      continue;
    }
    // In strips, so that what is written stays in the cache until its lines are full.
    for (size_t k = 0; k < depth; k += 64) {
      transpose(first + k, to + (k + 1) * row_bytes, column_stride * sizeof(float), row_bytes,
                std::min<size_t>(64, depth - k), used);
    }
  }
}

void Gemm::PackOwnBytes(size_t count, const int8_t* rows, const Channels& channels,
                        const uint16_t* block_scales, char* to) const {
  std::memset(to, 0, panel_bytes);
  float* const trailer = reinterpret_cast<float*>(to + panel_bytes - 48);
  const bool has_blocks = byte_weights_ == kBlockWeights;
  for (size_t column = 0; column < count; ++column, rows += depth) {
    char* step = to;
    if (byte_weights_ == kInt8Weights) {
      kernels->copy_runs(depth / 16, 16, reinterpret_cast<const char*>(rows), 16,
                         step + 16 * column, 64);
      std::memcpy(step + depth / 16 * 64 + 16 * column, rows + depth / 16 * 16, depth % 16);
    }
    for (size_t k = 0; byte_weights_ != kInt8Weights && k < depth; k += 32, step += 64) {
      if (has_blocks) {
        const float scale = FromHalf(block_scales[(column * depth + k) / block]);
        reinterpret_cast<float*>(step)[column] = scale;
        trailer[column] -= scale * kernels->sum_bytes(32, rows + k);
        step += 16;
      }
      for (size_t at = 0; at < 16; ++at)
        step[16 * column + at] = (rows[k + at] & 15) | uint8_t(rows[k + at + 16]) << 4;
    }
    const int32_t sum = -kernels->sum_bytes(depth, rows);
    if (!has_blocks) std::memcpy(trailer + column, &sum, 4);
    trailer[4 + column] = has_blocks ? 1 : channels.scales[column];
    trailer[8 + column] = channels.bias[column];
  }
}

// `rows` has the weights of each column in turn, as floats or as bytes, and is overwritten.
void Gemm::PackPanel(size_t count, char* rows, const Channels& channels,
                     const uint16_t* block_scales, int input_zero, int weights_zero,
                     char* to) const {
  if (format == kFloat) {
    return PackFloats(count, reinterpret_cast<float*>(rows), depth, 1, channels.bias.data(), to);
  }
  if (!config_)
    return PackOwnBytes(count, reinterpret_cast<int8_t*>(rows), channels, block_scales, to);
  const size_t kr = 1 << config_->log2_kr, sr = 1 << config_->log2_sr;
  const auto pack = [&](size_t length, const void* bias, const void* zeros) {
    config_->pack_gemm_goi(1, count, length, nr, kr, sr, rows, bias, nullptr, to, 0, zeros);
  };
  // Puts a number for each column this many rows from the end of the panel.
  const auto append = [&](size_t rows_back, const std::vector<float>& numbers) {
    std::memcpy(to + panel_bytes - rows_back * nr * 4, numbers.data(), count * 4);
  };
  std::memset(to, weights_zero, panel_bytes);
  if (format == kInt8) {
    const xnn_qs8_packing_params zeros = {int8_t(input_zero)};
    pack(depth, channels.integer_bias.data(), &zeros);
    return append(1, channels.scales);
  }
  if (format == kUint8) {
    const xnn_qu8_packing_params zeros = {uint8_t(input_zero), uint8_t(weights_zero)};
    return pack(depth, channels.integer_bias.data(), &zeros);
  }
  if (format == kDynamic8) {
    const xnn_qs8_packing_params zeros = {1};
    pack(depth, nullptr, &zeros);
    return append(2, channels.scales), append(1, channels.bias);
  }
  if constexpr (!kFloatModels) return;
  if (format == kHalf) {
    const Function to_half = {xnn_init_f32_to_f16_cvt_config()->ukernel};
    std::vector<uint16_t> bias(nr + kSpareBytes);
    to_half(count * 4, channels.bias.data(), bias.data());
    to_half(count * depth * 4, rows, rows);
    return pack(depth, bias.data(), nullptr);
  }
  // XNNPACK wants pairs of int4 weights with a zero point of 8. The depth is even.
  for (size_t at = 0; at < count * depth / 2; ++at) {
    rows[at] = ((rows[2 * at] & 15) | rows[2 * at + 1] << 4) ^ 0x88;
  }
  const xnn_qs8_qc4w_packing_params zeros = {1, 8};
  if (format == kDynamic4) {
    pack(depth, nullptr, &zeros);
    return append(2, channels.scales), append(1, channels.bias);
  }
  const size_t blocks = depth / block;
  std::vector<uint16_t> scales(count * blocks);
  for (size_t at = 0; at < scales.size(); ++at) scales[at] = ToBfloat16(FromHalf(block_scales[at]));
  config_->pack_gemm_goi_bl(1, count, depth, nr, kr, sr, block, rows, nullptr, scales.data(), to,
                            nr * 2, nr * 4, &zeros);
  for (size_t at = 0; at < scales.size(); ++at) {
    // The kernel multiplies each weight by 16, to save a shift.
    const uint16_t scale = ToBfloat16(FromHalf(block_scales[at]) / 16);
    char* scales_of_block = to + nr * (4 + at % blocks * (block / 2 + 2) + block / 2);
    std::memcpy(scales_of_block + at / blocks * 2, &scale, 2);
  }
  append(1, channels.bias);
}

const char* Gemm::Pack(Lowering& lowering, Weights weights, const Filter& filter,
                       const Channels& all, int input_zero) const {
  Key key = weights.Identity();
  key.Add({size_t(format), finishes, size_t(input_zero), filter.first_channel, filter.channels,
           filter.channel_stride, filter.taps, filter.run});
  key.Add(filter.starts).Add(all.bias).Add(all.scales).Add(all.integer_bias);
  const bool as_floats = format == kFloat || format == kHalf;
  const int weights_zero = format == kUint8 ? weights.zero() : 0;
  const size_t unit = as_floats ? 4 : 1;
  const auto fill = [&](char* to) {
    const std::unique_ptr<char[]> rows(
        new char[std::min(nr, columns) * depth * unit + kSpareBytes]);
    Channels own = {std::vector<float>(nr + kSpareBytes), std::vector<float>(nr),
                    std::vector<int32_t>(nr)};
    const bool is_plain =
        filter.starts.size() == 1 && filter.channel_stride == depth && !filter.starts[0];
    const char *step = to, *const end = to + packed_bytes();
    for (size_t first = 0; first < columns; first += nr, to += panel_bytes) {
      if (size_t(to - step) >= kPackingStep) {
        weights.Release();
        Populate(to, end - to);
        step = to;
      }
      const size_t count = std::min(nr, columns - first), leading = filter.first_channel + first;
      // The transposition reads past the end, so the last panel is always copied.
      if (format == kFloat && is_plain && weights.type() == kTfLiteFloat32 &&
          first + nr < columns) {
        const float* from = reinterpret_cast<const float*>(weights.Data()) + leading * depth;
        PackFloats(count, from, depth, 1, &all.bias[leading], to);
        continue;
      }
      char* run = rows.get();
      for (size_t at = 0; at < count; ++at) {
        const size_t channel = filter.first_channel + (first + at) % filter.channels;
        const ptrdiff_t* starts = &filter.starts[(first + at) / filter.channels * filter.taps];
        if (!all.bias.empty()) own.bias[at] = all.bias[channel];
        if (!all.scales.empty()) own.scales[at] = all.scales[channel];
        if (!all.integer_bias.empty()) own.integer_bias[at] = all.integer_bias[channel];
        for (size_t tap = 0; tap < filter.taps; ++tap, run += filter.run * unit) {
          const size_t start = starts[tap] + channel * filter.channel_stride;
          if (starts[tap] < 0) {
            std::memset(run, weights_zero, filter.run * unit);
          } else if (as_floats) {
            weights.ReadReals(start, filter.run, reinterpret_cast<float*>(run));
          } else {
            weights.ReadBytes(start, filter.run, run);
          }
        }
      }
      const uint16_t* scales = block ? weights.block_scales() + leading * (depth / block) : nullptr;
      PackPanel(count, rows.get(), own, scales, input_zero, weights_zero, to);
    }
    weights.Release();
  };
  // Some microkernels load the weights of one step ahead.
  return lowering.plan.Keep(lowering.setting.cache->Find(key, packed_bytes() + 256, fill));
}

void Gemm::Run(const Block& block, const Finish& finish) const {
  if (finishes) {
    return kernels->product(
        {block.rows, block.columns, depth, reinterpret_cast<const float*>(block.a),
         block.a_stride / 4, reinterpret_cast<const float*>(block.weights),
         reinterpret_cast<float*>(block.c), block.c_stride / 4, range_, finish});
  }
  if (!config_) {
    return kernels->byte_product[byte_weights_](
        {block.rows, block.columns, depth, reinterpret_cast<const int8_t*>(block.a), block.a_stride,
         reinterpret_cast<const int8_t*>(block.weights), reinterpret_cast<float*>(block.c),
         block.c_stride / 4, range_, reinterpret_cast<const RowScale*>(block.quantization),
         block.by_row});
  }
  const char* a = block.a;
  char* c = block.c;
  const xnn_qd8_quantization_params* quantization = block.quantization;
  for (size_t left = block.rows, rows; left; left -= rows) {
    rows = std::min(left, mr);
    // The smallest microkernel that has enough rows.
    size_t at = rows - 1;
    while (!config_->minmax.gemm[at].function[0]) ++at;
    if (quantization) {
      config_->minmax.dqgemm[at].function[0](rows, block.columns, depth, a, block.a_stride,
                                             block.weights, c, block.c_stride, nr * c_unit,
                                             &parameters_, quantization);
      if (block.by_row) quantization += rows;
    } else {
      config_->minmax.gemm[at].function[0](rows, block.columns, depth * a_unit, a, block.a_stride,
                                           block.weights, c, block.c_stride, nr * c_unit,
                                           &parameters_);
    }
    a += rows * block.a_stride, c += rows * block.c_stride;
  }
}

}  // namespace tflite::forge::delegate
