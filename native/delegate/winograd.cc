// Winograd's F(2 x 2, 3 x 3): each 4 x 4 patch is transformed, multiplied point by point with the
// transformed weights, and turned back into 2 x 2 outputs. The 16 points are 16 matrix products.
#include <cstring>

#include "forge/delegate/product.h"

namespace tflite::forge::delegate {
namespace {

constexpr size_t kPoints = 16;
// The bias goes to this point, which adds to all four outputs.
constexpr size_t kBiasPoint = 5;
constexpr size_t kMostTiles = 48;

// Three taps become four points, for each of `count` channels.
void TransformTaps(size_t count, const float* from, size_t from_step, float* to, size_t to_step) {
  for (size_t at = 0; at < count; ++at) {
    const float a = from[at], b = from[at + from_step], c = from[at + 2 * from_step];
    to[at] = a;
    to[at + to_step] = (a + b + c) / 2;
    to[at + 2 * to_step] = (a - b + c) / 2;
    to[at + 3 * to_step] = c;
  }
}

const char* PackPoints(Lowering& lowering, const Gemm& gemm, Weights weights,
                       const std::vector<float>& bias) {
  const auto fill = [&](char* to) {
    const size_t depth = gemm.depth, plane = gemm.nr * depth + kSpareBytes;
    std::vector<float> taps(9 * depth), halfway(12 * depth), points(kPoints * plane);
    for (size_t first = 0; first < gemm.columns; first += gemm.nr, to += gemm.panel_bytes) {
      const size_t count = std::min(gemm.nr, gemm.columns - first);
      for (size_t at = 0; at < count; ++at) {
        weights.ReadReals((first + at) * taps.size(), taps.size(), taps.data());
        TransformTaps(3 * depth, taps.data(), 3 * depth, halfway.data(), 3 * depth);
        for (size_t y = 0; y < 4; ++y) {
          TransformTaps(depth, &halfway[y * 3 * depth], depth, &points[4 * y * plane + at * depth],
                        plane);
        }
      }
      for (size_t point = 0; point < kPoints; ++point) {
        gemm.PackFloats(count, &points[point * plane], depth, 1,
                        point == kBiasPoint ? &bias[first] : nullptr,
                        to + point * gemm.packed_bytes());
      }
    }
    weights.Release();
  };
  const Key key = weights.Identity().Add({kPoints}).Add(bias);
  return lowering.plan.Keep(
      lowering.setting.cache->Find(key, kPoints * gemm.packed_bytes() + 256, fill));
}

}  // namespace

// With fewer channels the transforms cost more than they save. With fewer tiles, reading the larger
// weights does.
bool SuitsWinograd(const Window& w, size_t columns) {
  for (const Slide& axis : {w.y, w.x}) {
    if (axis.taps != 3 || axis.stride != 1 || axis.dilation != 1 || axis.out < 4) return false;
  }
  return w.channels == w.pixel && std::min(w.channels, columns) >= 4 * kernels->lanes &&
         w.outputs() >= 100;
}

void AddWinograd(Lowering& lowering, const Window& w, Ref in, Weights weights,
                 const std::vector<float>& bias, Ref out, const Epilogue& epilogue) {
  Plan& plan = lowering.plan;
  const size_t depth = w.channels, columns = bias.size();
  Gemm gemm(Gemm::kFloat, columns, depth);
  gemm.SetRange({}, {});
  const char* packed = PackPoints(lowering, gemm, weights, bias);
  const size_t across = DivideUp(w.x.out, 2), down = DivideUp(w.y.out, 2);
  const size_t tiles = w.images * down * across;
  const double work = 5. * tiles * depth * columns;
  const size_t blocks = RoundUp(DivideUp(tiles, kMostTiles), plan.Sharers(work));
  const size_t block = RoundUp(DivideUp(tiles, blocks), gemm.finishes ? 6 : gemm.mr);
  // The extra line keeps the 16 planes from competing for the same sets of the cache.
  const size_t a_plane = RoundUp(block * depth, 16) + 16,
               c_plane = RoundUp(block * columns, 16) + 16;
  const size_t line = (2 * block + 2) * std::max(depth, columns);
  const size_t floats = kPoints * (a_plane + c_plane) + RoundUp(4 * line, 16) + 16;
  const Ref scratch = plan.Temporary(floats * sizeof(float) * plan.threads());

  plan.Add(
      {in, scratch, out, epilogue.addend}, DivideUp(tiles, block), work,
      [=](size_t begin, size_t end, size_t thread) {
        float* const a = scratch.As<float>() + thread * floats;
        float *const c = a + kPoints * a_plane, *const lines = c + kPoints * c_plane;
        for (; begin < end; ++begin) {
          const size_t first = begin * block, count = std::min(block, tiles - first);
          // Visits the tiles of the block, one row of the image at a time.
          const auto each_run = [&](auto visit) {
            for (size_t done = 0, run; done < count; done += run) {
              const size_t row = (first + done) / across, x = first + done - row * across;
              run = std::min(count - done, across - x);
              visit(done, run, row / down, int(row % down * 2), int(x * 2));
            }
          };
          each_run([&](size_t done, size_t run, size_t image, int y, int x) {
            const int left = w.x.Start(x), width = 2 * run + 2;
            const int lead = std::clamp(-left, 0, width),
                      stop = std::clamp(w.x.in - left, lead, width);
            const float* rows[4];
            for (int at = 0; at < 4; ++at) {
              const int top = w.y.Start(y) + at;
              float* copy = lines + at * line;
              rows[at] = copy;
              if (top < 0 || top >= w.y.in || lead == stop) {
                std::memset(copy, 0, width * depth * sizeof(float));
                continue;
              }
              const float* from =
                  in.As<float>() + ((image * w.y.in + top) * w.x.in + left + lead) * depth;
              if (stop - lead == width) {
                rows[at] = from;
                continue;
              }
              std::memset(copy, 0, lead * depth * sizeof(float));
              std::memcpy(copy + lead * depth, from, (stop - lead) * depth * sizeof(float));
              std::memset(copy + stop * depth, 0, (width - stop) * depth * sizeof(float));
            }
            kernels->to_winograd(run, depth, rows, a + done * depth, a_plane);
          });
          for (size_t point = 0; point < kPoints; ++point) {
            gemm.Run({count, columns, reinterpret_cast<char*>(a + point * a_plane), depth * 4,
                      packed + point * gemm.packed_bytes(),
                      reinterpret_cast<char*>(c + point * c_plane), columns * 4, nullptr, false});
          }
          each_run([&](size_t done, size_t run, size_t image, int y, int x) {
            const size_t pixels = std::min<size_t>(2 * run, w.x.out - x);
            const size_t pixel = (image * w.y.out + y) * w.x.out + x,
                         height = std::min(2, w.y.out - y);
            float* const upper = out.As<float>() + pixel * columns;
            const bool fits = pixels == 2 * run && height == 2;
            kernels->from_winograd(run, columns, c + done * columns, c_plane, epilogue.own_range,
                                   fits ? upper : lines,
                                   fits ? upper + w.x.out * columns : lines + line);
            for (size_t at = 0; at < height; ++at) {
              if (!fits)
                std::memcpy(upper + at * w.x.out * columns, lines + at * line,
                            pixels * columns * 4);
              epilogue.Apply(out.As<float>(), pixel + at * w.x.out, pixels);
            }
          });
        }
      });
}

}  // namespace tflite::forge::delegate
