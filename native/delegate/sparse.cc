// Pointwise convolutions that skip the zeros of sparse weights. The kernel wants the pixels of a
// channel side by side, so each tile of pixels is transposed there and back.
#include "forge/delegate/product.h"

namespace tflite::forge::delegate {

bool SuitsSparse(const Window& w, const Weights& weights, size_t columns) {
  for (const Slide& axis : {w.y, w.x}) {
    if (axis.taps != 1 || axis.stride != 1 || axis.before || axis.in != axis.out) return false;
  }
  const size_t stored = weights.SparseCount();
  if (!kernels->sparse_product || !stored || w.channels != w.pixel || w.outputs() < kSparsePixels)
    return false;
  // The instructions for each pixel.
  return 0.55 * stored + 1.2 * w.channels + 1.8 * columns < 0.32 * w.channels * columns;
}

void AddSparse(Lowering& lowering, const Window& w, Ref in, Weights weights,
               const std::vector<float>& bias, Ref out, const Epilogue& epilogue) {
  constexpr size_t kRowBytes = kSparsePixels * sizeof(float);
  Plan& plan = lowering.plan;
  const size_t depth = w.channels, columns = bias.size(), pixels = w.images * w.outputs();
  const size_t bytes = (columns + weights.SparseCount()) * sizeof(SparseEntry);
  const auto fill = [&](char* memory) {
    auto* next = reinterpret_cast<SparseEntry*>(memory);
    std::vector<float> row(depth);
    for (size_t column = 0; column < columns; ++column) {
      weights.ReadReals(column * depth, depth, row.data());
      SparseEntry& head = *next++ = {bias[column], 0};
      for (size_t k = 0; k < depth; ++k) {
        if (row[k] != 0) *next++ = {row[k], uint32_t(k * kRowBytes)}, ++head.place;
      }
    }
    weights.Release();
  };
  const Key key = weights.Identity().Add({bytes, kSparsePixels}).Add(bias);
  const auto* entries =
      reinterpret_cast<SparseEntry*>(plan.Keep(lowering.setting.cache->Find(key, bytes, fill)));
  const xnn_transposec_ukernel_fn transpose = xnn_init_transpose_config()->x32.const_size_ukernel;
  const size_t room = (depth + columns + 1) * kRowBytes;
  const Ref scratch = plan.Temporary(room * plan.threads());
  plan.Add({in, scratch, out, epilogue.addend}, DivideUp(pixels, kSparsePixels),
           0.6 * pixels * weights.SparseCount(), [=](size_t begin, size_t end, size_t thread) {
             float *a = (scratch + thread * room).As<float>(), *c = a + depth * kSparsePixels;
             for (size_t first = begin * kSparsePixels; begin < end;
                  ++begin, first += kSparsePixels) {
               const size_t count = std::min(kSparsePixels, pixels - first);
               transpose(in.As<float>() + first * depth, a, depth * sizeof(float), kRowBytes, depth,
                         count);
               kernels->sparse_product(count, columns, a, entries, epilogue.own_range, c);
               transpose(c, out.As<float>() + first * columns, kRowBytes, columns * sizeof(float),
                         count, columns);
               epilogue.Apply(out.As<float>(), first, count);
             }
           });
}

}  // namespace tflite::forge::delegate
