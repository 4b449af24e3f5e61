// Kernels that slide a window over an image. Only kernels.cc includes this.
#ifndef FORGE_DELEGATE_KERNELS_WINDOWS_H_
#define FORGE_DELEGATE_KERNELS_WINDOWS_H_

#include "forge/delegate/kernels_elementwise.h"

namespace tflite::forge::delegate {
namespace {

// One pixel at a time, with any taps.
void DepthwisePixels(const Windows& windows) {
  const Windows w = windows;
  const Vec low = Splat(w.range.low), high = Splat(w.range.high);
  const auto* in = static_cast<const float*>(w.in);
  auto* out = static_cast<float*>(w.out);
  for (size_t pixel = w.pixels; pixel; --pixel, in += w.pixel_step, out += w.channels) {
    size_t channel = 0;
    Cover<4>(w.channels, [&](auto vectors, auto access) FORGE_LAMBDA {
      constexpr size_t kVectors = decltype(vectors)::value;
      Vec sums[kVectors];
      const float *bias = w.bias + channel, *row = in + channel, *weights = w.weights + channel;
      FORGE_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[v] = access.Load(bias + v * kLanes);
      for (size_t y = w.rows; y; --y, row += w.row_step, weights += w.weights_row_step) {
        const float *tap = row, *weight = weights;
        for (size_t x = w.columns; x; --x, tap += w.column_step, weight += w.channels) {
          FORGE_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            const size_t at = v * kLanes;
            sums[v] = MulAdd(access.Load(tap + at), access.Load(weight + at), sums[v]);
          }
        }
      }
      float* to = out + channel;
      FORGE_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        access.Store(to + v * kLanes, Clamp(sums[v], low, high));
      channel += kVectors * kLanes;
    });
  }
}

// kPixels neighbours at a time, which share their weights and most of their inputs.
template <size_t kWidth, size_t kStride, size_t kPixels>
void DepthwiseTiles(const Windows& windows) {
  const Windows w = windows;
  const bool clamps = IsBounded(w.range);
  for (size_t next = 0; next < w.pixels; next += kPixels) {
    // The last tile may repeat some pixels.
    const size_t first = next + kPixels > w.pixels ? w.pixels - kPixels : next;
    const float* in = static_cast<const float*>(w.in) + first * w.pixel_step;
    float* out = static_cast<float*>(w.out) + first * w.channels;
    const float *bias = w.bias, *all_weights = w.weights;
    Cover<kRegisters / 16>(w.channels, [&](auto vectors, auto access) FORGE_LAMBDA {
      constexpr size_t kVectors = decltype(vectors)::value;
      const auto load = [&](Vec* to, const float*& from) FORGE_LAMBDA {
        FORGE_UNROLL
        for (size_t v = 0; v < kVectors; ++v) to[v] = access.Load(from + v * kLanes);
        from += w.channels;
        // Otherwise the compiler keeps a pointer for each column, and runs out of registers.
        asm("" : "+r"(from));
      };
      Vec sums[kPixels][kVectors];
      FORGE_UNROLL
      for (size_t at = 0; at < kPixels * kVectors; ++at) {
        sums[at / kVectors][at % kVectors] = access.Load(bias + at % kVectors * kLanes);
      }
      const float *row = in, *weight = all_weights;
      for (size_t y = w.rows; y; --y, row += w.row_step) {
        Vec weights[kWidth][kVectors];
        FORGE_UNROLL
        for (size_t x = 0; x < kWidth; ++x) load(weights[x], weight);
        const float* tap = row;
        FORGE_UNROLL
        for (size_t column = 0; column < (kPixels - 1) * kStride + kWidth; ++column) {
          Vec values[kVectors];
          load(values, tap);
          FORGE_UNROLL
          for (size_t at = 0; at < kPixels * kVectors; ++at) {
            const size_t pixel = at / kVectors, v = at % kVectors, x = column - pixel * kStride;
            if (x < kWidth) sums[pixel][v] = MulAdd(values[v], weights[x][v], sums[pixel][v]);
          }
        }
      }
      if (clamps) {
        const Vec low = Splat(windows.range.low), high = Splat(windows.range.high);
        FORGE_UNROLL
        for (size_t at = 0; at < kPixels * kVectors; ++at) {
          Vec& sum = sums[at / kVectors][at % kVectors];
          sum = Clamp(sum, low, high);
        }
      }
      float* to = out;
      FORGE_UNROLL
      for (size_t pixel = 0; pixel < kPixels; ++pixel, to += w.channels) {
        FORGE_UNROLL
        for (size_t v = 0; v < kVectors; ++v) access.Store(to + v * kLanes, sums[pixel][v]);
      }
      constexpr size_t kDone = kVectors * kLanes;
      in += kDone, out += kDone, bias += kDone, all_weights += kDone;
    });
  }
}

template <size_t kWidth, size_t kStride>
void DepthwiseRun(const Windows& w) {
  if constexpr (kStride == 1) {
    // Whichever size of tile repeats less.
    if (w.pixels >= 8 && (w.pixels - 1) % 8 >= 4 - w.pixels / 8) {
      return DepthwiseTiles<kWidth, kStride, 8>(w);
    }
    if (w.pixels >= 32) return DepthwiseTiles<kWidth, kStride, 8>(w);
  }
  DepthwiseTiles<kWidth, kStride, 4>(w);
}

void Depthwise(const Windows& w) {
  const bool has_whole_rows = w.columns * w.channels == w.weights_row_step;
  if (w.pixels >= 4 && w.column_step == w.channels && has_whole_rows) {
    const bool is_dense = w.pixel_step == w.channels, skips_one = w.pixel_step == 2 * w.channels;
    if (w.columns == 3 && is_dense) return DepthwiseRun<3, 1>(w);
    if (w.columns == 3 && skips_one) return DepthwiseRun<3, 2>(w);
    if (w.columns == 5 && is_dense) return DepthwiseRun<5, 1>(w);
    if (w.columns == 5 && skips_one) return DepthwiseRun<5, 2>(w);
  }
  DepthwisePixels(w);
}

template <Vec (*kCombine)(Vec, Vec), Reduction kKind>
void Pool(const Windows& windows) {
  const Windows w = windows;
  const Vec low = Splat(w.range.low), high = Splat(w.range.high);
  const Vec share = Splat(1.f / (w.rows * w.columns));
  const auto* in = static_cast<const float*>(w.in);
  auto* out = static_cast<float*>(w.out);
  for (size_t pixel = w.pixels; pixel; --pixel, in += w.pixel_step, out += w.channels) {
    size_t channel = 0;
    Cover<4>(w.channels, [&](auto vectors, auto access) FORGE_LAMBDA {
      constexpr size_t kVectors = decltype(vectors)::value;
      Vec totals[kVectors];
      FORGE_UNROLL
      for (size_t v = 0; v < kVectors; ++v) totals[v] = Splat(kNeutral[kKind]);
      const float* row = in + channel;
      for (size_t y = w.rows; y; --y, row += w.row_step) {
        const float* tap = row;
        for (size_t x = w.columns; x; --x, tap += w.column_step) {
          FORGE_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            totals[v] = kCombine(totals[v], access.Load(tap + v * kLanes));
          }
        }
      }
      float* to = out + channel;
      FORGE_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const Vec total = kKind == kSum ? Mul(totals[v], share) : totals[v];
        access.Store(to + v * kLanes, Clamp(total, low, high));
      }
      channel += kVectors * kLanes;
    });
  }
}

// The range is in stored values.
template <typename Byte>
void MaxPoolBytes(const Windows& windows) {
  typedef Byte Bytes __attribute__((vector_size(16), aligned(1)));
  const Windows w = windows;
  const Bytes low = Bytes{} + Byte(w.range.low), high = Bytes{} + Byte(w.range.high);
  const auto* in = static_cast<const Byte*>(w.in);
  auto* out = static_cast<Byte*>(w.out);
  for (size_t pixel = w.pixels; pixel; --pixel, in += w.pixel_step, out += w.channels) {
    for (size_t next = 0; next < w.channels; next += 16) {
      const size_t channel = next && next + 16 > w.channels ? w.channels - 16 : next;
      Bytes largest = low;
      const Byte* row = in + channel;
      for (size_t y = w.rows; y; --y, row += w.row_step) {
        const Byte* tap = row;
        for (size_t x = w.columns; x; --x, tap += w.column_step) {
          const Bytes values = *reinterpret_cast<const Bytes*>(tap);
          largest = values > largest ? values : largest;
        }
      }
      largest = largest > high ? high : largest;
      if (w.channels >= 16) {
        *reinterpret_cast<Bytes*>(out + channel) = largest;
      } else {
        const Bytes copy = largest;
        __builtin_memcpy(out, &copy, w.channels);
      }
    }
  }
}

}  // namespace
}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_KERNELS_WINDOWS_H_
