#include "forge/delegate/product.h"

#include <cstring>
#include <utility>

namespace tflite::forge::delegate {
namespace {

// A tile of results is sized for the first-level cache, and a block of weights for the second.
constexpr size_t kTileBytes = 24 << 10, kWeightsBytes = 128 << 10;

// The elements between two windows, if each lies in one piece and they are evenly spaced. Else 0.
size_t DirectStride(const Window& w) {
  if (!w.y.IsInside() || !w.x.IsInside()) return 0;
  if (w.x.taps > 1 && (w.x.dilation > 1 || w.channels != w.pixel)) return 0;
  if (w.y.taps > 1 && (w.y.dilation > 1 || w.channels != w.pixel || w.x.taps != w.x.in)) return 0;
  const size_t row = w.pixel * w.x.in * w.y.stride, pixel = w.pixel * w.x.stride;
  if (w.x.out == 1) return row;
  return w.y.out == 1 || row == pixel * w.x.out ? pixel : 0;
}

// Copies the windows of some outputs into the rows of a matrix.
class Gatherer {
 public:
  Gatherer(const Window& window, size_t unit)
      : window_(window), runs_(window.x.Runs()), unit_(unit) {}

  void operator()(const char* image, size_t first, size_t count, int zero, char* to) const {
    const Slide &y = window_.y, &x = window_.x;
    const size_t tap = window_.channels * unit_, pixel = window_.pixel * unit_;
    const size_t line = tap * x.taps, depth = line * y.taps, step = pixel * x.stride;
    const bool is_dense = x.dilation == 1 && tap == pixel;
    for (int row = first / x.out, begin = first - row * x.out; count; ++row, begin = 0) {
      const int end = std::min<size_t>(x.out, begin + count);
      const Slide::Taps rows = y.Inside(row);
      for (const Slide::Run& run : runs_) {
        const int start = std::max(begin, run.begin), pixels = std::min(end, run.end) - start;
        if (pixels <= 0) continue;
        if (rows.count < y.taps || run.taps.count < x.taps) std::memset(to, zero, pixels * depth);
        const ptrdiff_t top = y.Start(row) + rows.first * y.dilation;
        const char* from =
            image + (top * x.in + x.Start(start) + run.taps.first * x.dilation) * pixel;
        char* into = to + rows.first * line + run.taps.first * tap;
        const size_t down = pixel * x.in * y.dilation;
        if (is_dense && pixels < rows.count) {
          for (int at = 0; at < pixels; ++at, from += step, into += depth) {
            kernels->copy_runs(rows.count, run.taps.count * tap, from, down, into, line);
          }
        } else {
          for (int left = rows.count; left; --left, from += down, into += line) {
            if (is_dense) kernels->copy_runs(pixels, run.taps.count * tap, from, step, into, depth);
            for (int at = 0; !is_dense && at < run.taps.count; ++at) {
              kernels->copy_runs(pixels, tap, from + at * x.dilation * pixel, step, into + at * tap,
                                 depth);
            }
          }
        }
        to += pixels * depth;
      }
      count -= end - begin;
    }
  }

 private:
  Window window_;
  std::vector<Slide::Run> runs_;
  size_t unit_;
};

}  // namespace

void AddProduct(Plan& plan, Product p, Ref out, const Epilogue& epilogue) {
  const Gemm& gemm = p.gemm;
  Window& w = p.window;
  const size_t direct = DirectStride(w), a_row = gemm.depth * gemm.a_unit;
  const size_t c_row = gemm.columns * gemm.c_unit, image_bytes = w.image() * gemm.a_unit;
  p.in = p.in + w.first_channel * gemm.a_unit;
  if (direct) p.in = p.in + (w.y.Start(0) * w.x.in + w.x.Start(0)) * w.pixel * gemm.a_unit;
  size_t images = w.images, rows = w.outputs();
  const bool images_differ = p.weights_stride || (p.quantization && !p.by_row);
  if (direct * rows == w.image() && !images_differ) rows *= std::exchange(images, 1);

  // Weights that do not fit the cache are read once for each tile, so tiles are then made long.
  const size_t panels = DivideUp(gemm.columns, gemm.nr);
  const size_t block_panels = std::clamp<size_t>(kWeightsBytes / gemm.panel_bytes, 1, panels);
  size_t tile = block_panels < panels ? std::max<size_t>(2 * kWeightsBytes / a_row, 48)
                                      : std::max<size_t>(kTileBytes / (a_row + c_row), 24);
  const double work = gemm.InstructionsPerRow() * images * rows;
  const size_t sharers = plan.Sharers(work);
  size_t tiles = DivideUp(rows, tile), splits = 1;
  if (images * tiles < 4 * sharers && sharers > 1) {
    // Threads that share the columns each read only their own weights, but gather the same rows.
    if (panels >= sharers && (direct || tiles == 1) && gemm.columns >= rows) {
      splits = panels >= 4 * sharers && direct ? 2 * sharers : sharers;
    } else {
      tiles = RoundUp(tiles, sharers);
    }
  }
  tile = RoundUp(DivideUp(rows, tiles), gemm.mr);
  tiles = DivideUp(rows, tile);
  const size_t split_panels = DivideUp(panels, splits);
  splits = DivideUp(panels, split_panels);

  const size_t scratch_bytes = RoundUp(std::min(tile, rows) * a_row + kSpareBytes, 64);
  const Ref scratch = direct ? Ref() : plan.Temporary(scratch_bytes * plan.threads());
  const Gatherer gather(direct ? Window() : w, gemm.a_unit);
  const bool kernel_finishes =
      gemm.finishes && (!epilogue.addend || epilogue.addend_columns == gemm.columns);
  plan.Add(
      {p.in, p.quantization, p.weights, scratch, out, epilogue.addend}, images * tiles * splits,
      work, [=](size_t begin, size_t end, size_t thread) {
        const Gemm& gemm = p.gemm;
        // The first task is common, and a Cortex-A7's code has no division.
        size_t split = 0, number = 0, image = 0;
        if (begin)
          split = begin % splits, number = begin / splits % tiles, image = begin / splits / tiles;
        for (; begin < end; ++begin) {
          const size_t first = number * tile, row = image * rows + first;
          Gemm::Block block = {std::min(tile, rows - first),
                               0,
                               p.in.As() + image * image_bytes,
                               direct * gemm.a_unit,
                               nullptr,
                               nullptr,
                               c_row,
                               nullptr,
                               p.by_row};
          int zero = p.zero;
          if (p.quantization) {
            block.quantization = p.quantization.As<xnn_qd8_quantization_params>() +
                                 (p.by_row ? row : image * kParameterCopies);
            zero = block.quantization->zero_point;
          }
          if (direct) {
            block.a += first * block.a_stride;
          } else {
            char* gathered = scratch.As() + thread * scratch_bytes;
            gather(block.a, first, block.rows, zero, gathered);
            block.a = gathered, block.a_stride = a_row;
          }
          const size_t last = std::min((split + 1) * split_panels, panels);
          for (size_t panel = split * split_panels; panel < last; panel += block_panels) {
            const size_t column = panel * gemm.nr;
            block.columns =
                std::min(std::min(panel + block_panels, last) * gemm.nr, gemm.columns) - column;
            block.weights = p.weights.As() + image * p.weights_stride + panel * gemm.panel_bytes;
            block.c = out.As() + row * c_row + column * gemm.c_unit;
            if (kernel_finishes) {
              gemm.Run(block, epilogue.At(row, column));
              float* results = reinterpret_cast<float*>(block.c);
              epilogue.ApplyFunction(results, results, block.rows, block.columns);
            } else {
              gemm.Run(block);
              if (epilogue.IsEmpty()) continue;
              epilogue.Apply(out.As<float>(), out.As<float>(), row, block.rows, column,
                             block.columns);
            }
          }
          if (++split == splits) {
            split = 0;
            if (++number == tiles) number = 0, ++image;
          }
        }
      });
}

}  // namespace tflite::forge::delegate
