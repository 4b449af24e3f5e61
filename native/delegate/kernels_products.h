// Float matrix products, and the transforms of Winograd's convolution. Only kernels.cc includes
// this.
#ifndef FORGE_DELEGATE_KERNELS_PRODUCTS_H_
#define FORGE_DELEGATE_KERNELS_PRODUCTS_H_

#include "forge/delegate/kernels_elementwise.h"

namespace tflite::forge::delegate {
namespace {

#if defined(__aarch64__)
// Each row also needs a register for four of its values.
constexpr size_t kPanelRows = 4, kPanelVectors = 4;
#else
constexpr size_t kPanelRows = 6, kPanelVectors = kRegisters / 8;
#endif

// `groups` times kRows rows, from `row` on, by one panel. Only the last vector may be a Part.
template <size_t kRows, size_t kVectors, typename Last>
__attribute__((noinline)) void ProductTiles(const FloatProduct& p, size_t row, size_t groups,
                                            size_t column, const float* panel, size_t lanes) {
  const size_t a_stride = p.a_stride, c_stride = p.c_stride, depth = p.depth;
  const float* rows = p.a + row * a_stride;
  float* c = p.c + row * c_stride + column;
  const float* addend = p.finish.addend;
  if (addend) addend += row * p.finish.addend_stride + column;
  const float* slopes = p.finish.slopes;
  const bool clamps_first = IsBounded(p.range), clamps_last = IsBounded(p.finish.range);
  const auto load = [&](size_t v, const float* from) FORGE_LAMBDA {
    if constexpr (sizeof(Last) > 1) {
      if (v == kVectors - 1) return Last(lanes).Load(from + v * kLanes);
    }
    return Load(from + v * kLanes);
  };
  do {
    Vec sums[kRows][kVectors];
    const auto each = [&](auto visit) FORGE_LAMBDA {
      FORGE_UNROLL
      for (size_t at = 0; at < kRows * kVectors; ++at) {
        visit(sums[at / kVectors][at % kVectors], at / kVectors, at % kVectors);
      }
    };
    const float* weights = panel;
    asm("" : "+r"(weights));
    each([&](Vec& sum, size_t, size_t v) FORGE_LAMBDA { sum = Load(weights + v * kLanes); });
    weights += kVectors * kLanes;
    const float* a[kRows];
    FORGE_UNROLL
    for (size_t r = 0; r < kRows; ++r, rows += a_stride) a[r] = rows;
    size_t k = 0;
#if defined(__aarch64__)
    for (; k + 4 <= depth; k += 4, weights += 4 * kVectors * kLanes) {
      Vec values[kRows];
      FORGE_UNROLL
      for (size_t r = 0; r < kRows; ++r) values[r] = Load(a[r] + k);
      const auto step = [&](auto lane) FORGE_LAMBDA {
        constexpr int kLane = decltype(lane)::value;
        each([&](Vec& sum, size_t r, size_t v) FORGE_LAMBDA {
          sum = vfmaq_laneq_f32(sum, Load(weights + (kLane * kVectors + v) * 4), values[r], kLane);
        });
      };
      step(Constant<0>()), step(Constant<1>()), step(Constant<2>()), step(Constant<3>());
    }
#endif
    for (; k < depth; ++k, weights += kVectors * kLanes) {
      each([&](Vec& sum, size_t r, size_t v)
               FORGE_LAMBDA { sum = MulAdd(Load(weights + v * kLanes), Splat(a[r][k]), sum); });
    }
    // Read only now, so that nothing here takes a register from the loop above.
    const FloatProduct* late = &p;
    asm volatile("" : "+r"(late));
    const auto clamp = [&](Range range) FORGE_LAMBDA {
      const Vec low = Splat(range.low), high = Splat(range.high);
      each([&](Vec& sum, size_t, size_t) FORGE_LAMBDA { sum = Clamp(sum, low, high); });
    };
    if (clamps_first) clamp(late->range);
    if (addend) {
      const size_t stride = late->finish.addend_stride;
      each([&](Vec& sum, size_t, size_t v) FORGE_LAMBDA {
        sum = Add(sum, load(v, addend));
        if (v == kVectors - 1) addend += stride;
      });
    }
    if (slopes) {
      const float* from = late->finish.slopes + column;
      each([&](Vec& sum, size_t, size_t v) FORGE_LAMBDA { sum = Prelu(sum, load(v, from)); });
    }
    if (clamps_last) clamp(late->finish.range);
    each([&](Vec& sum, size_t, size_t v) FORGE_LAMBDA {
      if (v < kVectors - 1) return Store(c + v * kLanes, sum);
      if constexpr (sizeof(Last) > 1) {
        Last(lanes).Store(c + v * kLanes, sum);
      } else {
        Store(c + v * kLanes, sum);
      }
      c += c_stride;
    });
  } while (--groups);
}

template <size_t kVectors, typename Last>
void ProductPanel(const FloatProduct& p, size_t column, const float* panel, size_t lanes) {
  // A narrow panel needs more rows to keep the multipliers busy.
  constexpr size_t kRows = kVectors * 2 <= kPanelVectors ? 8 : kPanelRows;
  size_t row = p.rows / kRows * kRows;
  if (row) ProductTiles<kRows, kVectors, Last>(p, 0, p.rows / kRows, column, panel, lanes);
  if constexpr (kRows > 4) {
    if (p.rows - row >= 4)
      ProductTiles<4, kVectors, Last>(p, row, 1, column, panel, lanes), row += 4;
  }
  if (p.rows - row >= 2) ProductTiles<2, kVectors, Last>(p, row, 1, column, panel, lanes), row += 2;
  if (p.rows - row) ProductTiles<1, kVectors, Last>(p, row, 1, column, panel, lanes);
}

template <size_t kVectors>
FORGE_INLINE void LastPanel(const FloatProduct& p, size_t column, const float* panel) {
  const size_t rest = p.columns - column;
  if constexpr (kVectors > 1) {
    if (rest <= (kVectors - 1) * kLanes) return LastPanel<kVectors - 1>(p, column, panel);
  }
  ProductPanel<kVectors, Part>(p, column, panel, rest - (kVectors - 1) * kLanes);
}

[[maybe_unused]] void MultiplyFloats(const FloatProduct& p) {
  constexpr size_t kWidth = kPanelVectors * kLanes;
  const float* panel = p.weights;
  size_t column = 0;
  for (; column + kWidth <= p.columns; column += kWidth, panel += (p.depth + 1) * kWidth) {
    ProductPanel<kPanelVectors, Whole>(p, column, panel, kLanes);
  }
  if (column < p.columns) LastPanel<kPanelVectors>(p, column, panel);
}

template <size_t kVectors>
void SparseTile(size_t channels, const float* in, const SparseEntry* entry, Range range,
                float* out) {
  const Vec low = Splat(range.low), high = Splat(range.high);
  for (; channels; --channels, out += kSparsePixels) {
    Vec sums[kVectors];
    FORGE_UNROLL
    for (Vec& sum : sums) sum = Splat(entry->value);
    for (const SparseEntry* last = entry + entry->place; ++entry <= last;) {
      const auto* row =
          reinterpret_cast<const float*>(reinterpret_cast<const char*>(in) + entry->place);
      FORGE_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        sums[v] = MulAdd(Load(row + v * kLanes), Splat(entry->value), sums[v]);
    }
    if (IsBounded(range)) {
      FORGE_UNROLL
      for (Vec& sum : sums) sum = Clamp(sum, low, high);
    }
    FORGE_UNROLL
    for (size_t v = 0; v < kVectors; ++v) Store(out + v * kLanes, sums[v]);
  }
}

[[maybe_unused]] void SparseProduct(size_t pixels, size_t channels, const float* in,
                                    const SparseEntry* entries, Range range, float* out) {
  const auto tile = pixels > kSparsePixels / 2 ? SparseTile<kSparsePixels / kLanes>
                                               : SparseTile<kSparsePixels / kLanes / 2>;
  tile(channels, in, entries, range, out);
}

void ToWinograd(size_t tiles, size_t channels, const float* const rows[4], float* out,
                size_t plane) {
  const float *r0 = rows[0], *r1 = rows[1], *r2 = rows[2], *r3 = rows[3];
  size_t channel = 0;
  Cover<1>(channels, [&](auto, auto access) FORGE_LAMBDA {
    size_t at = channel;
    const auto next_column = [&](Vec* to) FORGE_LAMBDA {
      const Vec a = access.Load(r0 + at), b = access.Load(r1 + at);
      const Vec c = access.Load(r2 + at), d = access.Load(r3 + at);
      to[0] = Sub(a, c), to[1] = Add(b, c), to[2] = Sub(c, b), to[3] = Sub(b, d);
      at += channels;
    };
    // Neighbouring tiles share two columns.
    Vec a[4], b[4], c[4], d[4];
    next_column(a), next_column(b);
    float* tile = out + channel;
    for (size_t left = tiles; left; --left, tile += channels) {
      next_column(c), next_column(d);
      float* to = tile;
      const auto put = [&](Vec x) FORGE_LAMBDA {
        access.Store(to, x);
        to += plane;
        asm("" : "+r"(to));
      };
      FORGE_UNROLL
      for (size_t y = 0; y < 4; ++y) {
        put(Sub(a[y], c[y])), put(Add(b[y], c[y])), put(Sub(c[y], b[y])), put(Sub(b[y], d[y]));
        a[y] = c[y], b[y] = d[y];
      }
    }
    channel += kLanes;
  });
}

void FromWinograd(size_t tiles, size_t channels, const float* in, size_t plane, Range range,
                  float* upper, float* lower) {
  const Vec low = Splat(range.low), high = Splat(range.high);
  for (; tiles; --tiles, in += channels, upper += 2 * channels, lower += 2 * channels) {
    size_t channel = 0;
    Cover<1>(channels, [&](auto, auto access) FORGE_LAMBDA {
      const float* from = in + channel;
      const auto take = [&]() FORGE_LAMBDA {
        const Vec x = access.Load(from);
        from += plane;
        asm("" : "+r"(from));
        return x;
      };
      Vec pairs[2][4];
      FORGE_UNROLL
      for (size_t y = 0; y < 4; ++y) {
        const Vec a = take(), b = take(), c = take(), d = take();
        pairs[0][y] = Add(Add(a, b), c), pairs[1][y] = Sub(Sub(b, c), d);
      }
      FORGE_UNROLL
      for (size_t x = 0; x < 2; ++x) {
        const Vec* v = pairs[x];
        access.Store(upper + x * channels + channel, Clamp(Add(Add(v[0], v[1]), v[2]), low, high));
        access.Store(lower + x * channels + channel, Clamp(Sub(Sub(v[1], v[2]), v[3]), low, high));
      }
      channel += kLanes;
    });
  }
}

}  // namespace
}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_KERNELS_PRODUCTS_H_
