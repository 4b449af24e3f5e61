// Matrix products in each number format: which microkernel runs, and how its weights are packed.
#ifndef FORGE_DELEGATE_GEMM_H_
#define FORGE_DELEGATE_GEMM_H_

#include <vector>

#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {

// Which elements of a weights tensor make up the right-hand matrix. Its columns come in groups,
// each with the same channels. A column is `taps` runs of `run` consecutive elements.
struct Filter {
  size_t first_channel, channels, channel_stride;
  size_t taps, run;
  // For each group and tap, where the run of channel 0 starts. -1 stands for zeros.
  std::vector<ptrdiff_t> starts;

  // Each row of a [channels, depth] matrix is a column.
  static Filter Rows(size_t channels, size_t depth, size_t first_channel = 0) {
    return {first_channel, channels, depth, 1, depth, {0}};
  }
  size_t columns() const { return starts.size() / taps * channels; }
  size_t depth() const { return taps * run; }
};

// The numbers that go with each channel's weights.
struct Channels {
  std::vector<float> bias;
  // For the formats with quantized weights. With 8-bit results, they lead to the result's steps.
  std::vector<float> scales;
  // Replaces `bias` for 8-bit results.
  std::vector<int32_t> integer_bias;
};

class Gemm {
 public:
  // The last three have int8 activations that were quantized while the model ran, and float
  // results.
  enum Format { kFloat, kHalf, kInt8, kUint8, kDynamic8, kDynamic4, kDynamicBlocks };

  Gemm(Format format, size_t columns, size_t depth, size_t block = 0);

  // `out` gives the type of the results. The last two are only for uint8.
  void SetRange(const Value& out, Range range, int weights_zero = 0, float scale = 0);

  // Roughly, for deciding how many threads share the work.
  double InstructionsPerRow() const;

  size_t packed_bytes() const { return DivideUp(columns, nr) * panel_bytes; }
  // Float only. `depth_stride` or `column_stride` must be 1. `bias` may be null.
  void PackFloats(size_t count, const float* from, size_t column_stride, size_t depth_stride,
                  const float* bias, char* to) const;
  const char* Pack(Lowering& lowering, Weights weights, const Filter& filter,
                   const Channels& channels, int input_zero) const;

  struct Block {
    size_t rows, columns;
    const char* a;
    size_t a_stride;
    // The panel of the first column.
    const char* weights;
    char* c;
    size_t c_stride;
    // One for each row, or else `mr` equal ones for all.
    const xnn_qd8_quantization_params* quantization;
    bool by_row;
  };
  // `finish` is ignored unless `finishes`.
  void Run(const Block& block, const Finish& finish = {}) const;

  Format format;
  size_t columns, depth, block;
  // A microkernel computes `mr` rows by `nr` columns at a time.
  size_t mr, nr, panel_bytes;
  // The bytes of an activation and of a result.
  size_t a_unit = 4, c_unit = 4;
  // Whether the kernel is our own, which also applies a Finish.
  bool finishes = false;

 private:
  void PackPanel(size_t count, char* rows, const Channels& channels, const uint16_t* block_scales,
                 int input_zero, int weights_zero, char* to) const;

  void PackOwnBytes(size_t count, const int8_t* rows, const Channels& channels,
                    const uint16_t* block_scales, char* to) const;

  // Null for our own kernels.
  const xnn_gemm_config* config_ = nullptr;
  ByteWeights byte_weights_ = kInt8Weights;
  union {
    xnn_f32_minmax_params f32;
    xnn_f16_minmax_params f16;
    xnn_qs8_qc8w_conv_minmax_params qs8;
    xnn_qu8_conv_minmax_params qu8;
    xnn_f32_qc4w_minmax_params qc4;
    xnn_f32_qb4w_minmax_params qb4;
  } parameters_;
  Range range_;
};

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_GEMM_H_
