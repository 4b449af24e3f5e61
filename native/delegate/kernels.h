// The delegate's own float kernels. Strides count elements. Unless a comment says otherwise, an
// output may be the same memory as an input of the same size.
#ifndef FORGE_DELEGATE_KERNELS_H_
#define FORGE_DELEGATE_KERNELS_H_

#include <cstddef>
#include <cstdint>

union xnn_unary_uparams;

namespace tflite::forge::delegate {

constexpr float kInfinity = __builtin_inff();

struct Range {
  float low = -kInfinity, high = kInfinity;
};

static inline bool IsBounded(Range range) {
  return range.low > -kInfinity || range.high < kInfinity;
}

// What is done to rows of results, in this order. Each part is optional.
struct Finish {
  const float* addend = nullptr;
  size_t addend_stride = 0;
  // The factor for the negative values of each column.
  const float* slopes = nullptr;
  Range range;
};

enum Binary { kAdd, kSub, kMul, kDiv, kMin, kMax, kSquaredDifference, kPrelu, kBinaryCount };
// Which operand has one value for a whole row.
enum Scalar { kNeither, kSecond, kFirst };
enum Unary {
  kSigmoid,
  kSilu,
  kGelu,
  kTanhGelu,
  kHardSwish,
  kExp,
  kSqrt,
  kRsqrt,
  kAbs,
  kNeg,
  kSquare,
  kUnaryCount
};
enum Reduction { kSum, kLargest, kSmallest, kReductionCount };

// The signature of XNNPACK's unary microkernels.
using UnaryKernel = void (*)(size_t input_bytes, const void* in, void* out,
                             const xnn_unary_uparams* parameters);

// A run of output pixels whose windows have the same number of taps inside the image.
struct Windows {
  // The first tap of the first pixel, and that pixel's output.
  const void* in;
  void* out;
  size_t pixels, channels;
  size_t pixel_step;
  size_t rows, row_step;
  size_t columns, column_step;
  Range range;
  // For a depthwise convolution: the first tap's weights, and the distance to the next row's.
  const float* weights;
  size_t weights_row_step;
  const float* bias;
};

// c = finish(clamp(a x weights + bias)). `weights` holds panels of `panel_columns` columns: the
// bias, and then a row for each of `depth`. The last panel is only as wide as it must be, in whole
// vectors.
struct FloatProduct {
  size_t rows, columns, depth;
  const float* a;
  size_t a_stride;
  const float* weights;
  float* c;
  size_t c_stride;
  Range range;
  Finish finish;
};

// How activations were quantized while the model ran, as XNNPACK has it too.
struct RowScale {
  int32_t zero;
  float scale;
};

// `weights` holds panels of four columns. Each step of a panel has 16 bytes for each column: 16
// int8 weights, or 16 int4 weights in the low halves and the next 16 in the high halves. With
// blocks, the step starts with each column's scale. The panel ends with the columns' negated sums
// (scaled floats with blocks), their scales and their biases.
enum ByteWeights { kInt8Weights, kInt4Weights, kBlockWeights };
struct ByteProduct {
  size_t rows, columns, depth;
  const int8_t* a;
  size_t a_stride;
  const int8_t* weights;
  float* c;
  size_t c_stride;
  Range range;
  const RowScale* scales;
  bool by_row;
};

// A weight that is not zero, and where the row of its input channel starts, in bytes. A bias has
// the number of the weights that follow it instead.
struct SparseEntry {
  float value;
  uint32_t place;
};
constexpr size_t kSparsePixels = 32;

struct Kernels {
  size_t lanes, panel_rows, panel_columns;
  // Null on 32-bit ARM, whose registers are too few for a compiler to beat XNNPACK's assembly.
  void (*product)(const FloatProduct&);
  // By ByteWeights. These two are null without NEON.
  void (*byte_product[3])(const ByteProduct&);
  int32_t (*sum_bytes)(size_t count, const int8_t* in);
  // `in` and `out` have a row of kSparsePixels for each channel. Null where it never pays.
  void (*sparse_product)(size_t pixels, size_t channels, const float* in,
                         const SparseEntry* entries, Range range, float* out);
  // Winograd's F(2 x 2, 3 x 3). The first turns `tiles` overlapping 4 x 4 patches of four rows into
  // 16 matrices that are `plane` apart. The second turns their products into 2 x 2 pixels each.
  void (*to_winograd)(size_t tiles, size_t channels, const float* const rows[4], float* out,
                      size_t plane);
  void (*from_winograd)(size_t tiles, size_t channels, const float* in, size_t plane, Range range,
                        float* upper, float* lower);

  void (*finish)(size_t rows, size_t columns, const float* in, float* out, size_t stride,
                 const Finish&);
  // An operator that commutes has no kernel for kFirst.
  void (*binary[kBinaryCount][3])(size_t rows, size_t columns, const float* a, size_t a_stride,
                                  const float* b, size_t b_stride, float* out);
  UnaryKernel unary[kUnaryCount];
  // Reduces [outer, count, inner] over its middle axis, and multiplies by `factor`. Not in place.
  void (*reduce[kReductionCount])(size_t outer, size_t count, size_t inner, const float* in,
                                  float factor, float* out);
  void (*softmax)(size_t rows, size_t columns, const float* in, float beta, float* out);
  // Pixel i is in[first[i]] moved towards in[second[i]] by share[i]. Not in place.
  void (*interpolate)(size_t pixels, size_t channels, const float* in, const uint32_t* first,
                      const uint32_t* second, const float* share, float* out);
  void (*from_int16)(size_t count, const int16_t* in, float scale, float zero, float* out);
  void (*to_int16)(size_t count, const float* in, float inverse_scale, float zero, int16_t* out);
  // The low byte is stored less 128.
  void (*split_int16)(size_t count, const int16_t* in, int8_t* high, int8_t* low);

  // None of these works in place.
  void (*depthwise)(const Windows&);
  void (*average_pool)(const Windows&);
  void (*max_pool)(const Windows&);
  void (*max_pool_int8)(const Windows&);
  void (*max_pool_uint8)(const Windows&);
  // Copies `count` runs of `bytes`. These strides count bytes.
  void (*copy_runs)(size_t count, size_t bytes, const char* from, ptrdiff_t from_stride, char* to,
                    ptrdiff_t to_stride);
};

// kernels.cc is compiled once for each of these. The last two exist only on x86-64.
extern const Kernels kBaselineKernels, kAvx2Kernels, kAvx512Kernels;

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_KERNELS_H_
