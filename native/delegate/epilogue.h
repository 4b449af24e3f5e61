// The float operators that follow a layer, done on its results while they are still in the cache.
#ifndef FORGE_DELEGATE_EPILOGUE_H_
#define FORGE_DELEGATE_EPILOGUE_H_

#include <algorithm>

#include "forge/delegate/microkernels.h"
#include "forge/delegate/plan.h"

namespace tflite::forge::delegate {

struct Function {
  UnaryKernel kernel = nullptr;
  const xnn_unary_uparams* parameters = nullptr;

  void operator()(size_t input_bytes, const void* in, void* out) const {
    kernel(input_bytes, in, out, parameters);
  }
};

// The results are rows of `columns` values. The stages run in the order of their fields.
struct Epilogue {
  enum Stage { kOwnRange, kAddend, kSlopes, kRange, kFunction, kClosed };

  size_t columns = 0;
  // The first stage that a further operator can still use.
  Stage open = kAddend;

  // The layer's kernel applies this one itself. A layer that can starts at kOwnRange.
  Range own_range = {};
  // Its rows may be shorter, and then count as padded with zeros.
  Ref addend = {};
  size_t addend_columns = 0;
  const float* slopes = nullptr;
  Range range = {};
  Function function = {};

  // Takes a stage, if it is still open.
  bool Take(Stage stage) { return open <= stage && (open = Stage(stage + 1), true); }

  bool Clamp(Range to) {
    if (!IsBounded(to)) return true;
    if (open > kRange) return false;
    if (open != kOwnRange) open = kRange;
    Range& old = open == kOwnRange ? own_range : range;
    old = {std::clamp(old.low, to.low, to.high), std::clamp(old.high, to.low, to.high)};
    return true;
  }

  bool IsEmpty() const { return open <= kAddend; }

  Finish At(size_t row, size_t column) const {
    const bool adds = addend && column < addend_columns;
    return {adds ? addend.As<float>() + row * addend_columns + column : nullptr, addend_columns,
            slopes ? slopes + column : nullptr, range};
  }

  // These take a block of the results. `in` and `out` point to the first row of all.
  void Apply(const float* in, float* out, size_t row, size_t rows, size_t column,
             size_t count) const {
    const size_t start = row * columns + column;
    in += start, out += start;
    if (addend || slopes || IsBounded(range) || !function.kernel) {
      const bool is_cut = column < addend_columns && addend_columns < column + count;
      const size_t first = is_cut ? addend_columns - column : count;
      kernels->finish(rows, first, in, out, columns, At(row, column));
      if (is_cut) {
        kernels->finish(rows, count - first, in + first, out + first, columns,
                        At(row, addend_columns));
      }
      in = out;
    }
    ApplyFunction(in, out, rows, count);
  }

  void Apply(float* results, size_t row, size_t rows) const {
    if (!IsEmpty()) Apply(results, results, row, rows, 0, columns);
  }

  // Here `in` and `out` point to the block itself.
  void ApplyFunction(const float* in, float* out, size_t rows, size_t count) const {
    if (!function.kernel) return;
    if (count == columns) return function(rows * count * sizeof(float), in, out);
    for (; rows; --rows, in += columns, out += columns) function(count * sizeof(float), in, out);
  }
};

// Calls visit(row, rows) on blocks of rows that fit the first-level cache.
class RowBlocks {
 public:
  explicit RowBlocks(size_t columns) : rows_(std::max<size_t>(4096 / columns, 1)) {}

  template <typename Visit>
  void operator()(size_t begin, size_t end, Visit visit) const {
    for (; begin < end; begin += rows_) visit(begin, std::min(rows_, end - begin));
  }

 private:
  size_t rows_;
};

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_EPILOGUE_H_
