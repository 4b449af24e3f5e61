// Pointwise convolutions that skip the zeros of sparse weights. XNNPACK's kernel wants the pixels
// of a channel side by side, so each tile of pixels is transposed there and back.
#include "forge/delegate/product.h"

namespace tflite::forge::delegate {
namespace {

constexpr size_t kTilePixels = 32, kTileRowBytes = kTilePixels * sizeof(float);

// For each output channel: how many weights are not zero, and its bias followed by those weights.
// For each weight: the bytes from its input channel to that of the next. The kernel reads ahead.
struct SparseWeights {
  SparseWeights(char* memory, size_t columns, size_t most)
      : start(reinterpret_cast<int32_t*>(memory)),
        counts(reinterpret_cast<uint32_t*>(start + 1)),
        jumps(start + 1 + columns),
        values(reinterpret_cast<float*>(jumps + most + 1)) {}
  static size_t Bytes(size_t columns, size_t most) { return (2 * columns + 2 * most + 4) * 4; }

  int32_t* start;
  uint32_t* counts;
  int32_t* jumps;
  float* values;
};

}  // namespace

// By the instructions for each pixel. On x86-64 our dense kernels have wider vectors, and always
// win.
bool SuitsSparse([[maybe_unused]] const Window& w, [[maybe_unused]] const Weights& weights,
                 [[maybe_unused]] size_t columns) {
#ifdef __ARM_NEON
  for (const Slide& axis : {w.y, w.x}) {
    if (axis.taps != 1 || axis.stride != 1 || axis.before || axis.in != axis.out) return false;
  }
  if (!weights.SparseCount() || w.channels != w.pixel || w.outputs() < kTilePixels) return false;
  return 0.55 * weights.SparseCount() + 0.7 * w.channels + 1.2 * columns <
         0.32 * w.channels * columns;
#else
  return false;
#endif
}

void AddSparse(Lowering& lowering, const Window& w, Ref in, Weights weights,
               const std::vector<float>& bias, Ref out, const Epilogue& epilogue) {
  Plan& plan = lowering.plan;
  const size_t depth = w.channels, columns = bias.size(), most = weights.SparseCount();
  const size_t bytes = SparseWeights::Bytes(columns, most), pixels = w.images * w.outputs();
  const auto fill = [&](char* memory) {
    std::fill_n(memory, bytes, 0);
    SparseWeights next(memory, columns, most);
    std::vector<float> row(depth);
    // The jump to the first weight is `start`, and the last weight jumps back there.
    int32_t *jump = next.start, place = 0;
    for (size_t column = 0; column < columns; ++column) {
      weights.ReadReals(column * depth, depth, row.data());
      *next.values++ = bias[column];
      for (size_t k = 0; k < depth; ++k) {
        if (row[k] == 0) continue;
        *next.values++ = row[k], ++next.counts[column];
        *jump = k * kTileRowBytes - place;
        place += *jump, jump = next.jumps++;
      }
    }
    if (jump != next.start) *jump = *next.start - place;
    weights.Release();
  };
  char* memory = plan.Keep(
      lowering.setting.cache->Find(weights.Identity().Add({most, bytes}).Add(bias), bytes, fill));
  if (!memory) return;
  const SparseWeights packed(memory, columns, most);
  const xnn_spmm_config& config = *xnn_init_f32_spmm_config();
  xnn_f32_minmax_params range;
  config.init.f32(&range, epilogue.own_range.low, epilogue.own_range.high);
  const xnn_transposec_ukernel_fn transpose = xnn_init_transpose_config()->x32.const_size_ukernel;
  const size_t room = (depth + columns + 1) * kTileRowBytes;
  const Ref scratch = plan.Temporary(room * plan.threads());
  plan.Add({in, scratch, out, epilogue.addend}, DivideUp(pixels, kTilePixels), 0.6 * pixels * most,
           [=, kernel = config.ukernel](size_t begin, size_t end, size_t thread) {
             char *a = scratch.As() + thread * room, *c = a + depth * kTileRowBytes;
             for (size_t first = begin * kTilePixels; begin < end; ++begin, first += kTilePixels) {
               const size_t count = std::min(kTilePixels, pixels - first);
               transpose(in.As<float>() + first * depth, a, depth * sizeof(float), kTileRowBytes,
                         depth, count);
               kernel(count * sizeof(float), columns, a + *packed.start, packed.values,
                      packed.jumps, packed.counts, c, kTileRowBytes, &range);
               transpose(c, out.As<float>() + first * columns, kTileRowBytes,
                         columns * sizeof(float), count, columns);
               epilogue.Apply(out.As<float>(), first, count);
             }
           });
}

}  // namespace tflite::forge::delegate
