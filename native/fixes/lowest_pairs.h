// Without dot-product instructions, ruy's NEON kernels add the products at depths k and k + 8 in 16
// bits. That overflows only if both are -128 x -128. Padding holds the zero point, and so can be
// -128 too.
#ifndef FORGE_FIXES_LOWEST_PAIRS_H_
#define FORGE_FIXES_LOWEST_PAIRS_H_

#include <cstring>
#include <limits>
#include <vector>

namespace tflite::forge {

// The rows of a product's left matrix, or the columns of its right one.
template <typename Scalar>
struct Lines {
  // ruy subtracts 128 from a uint8, so its 0 is packed as -128.
  static constexpr Scalar kLowest = std::numeric_limits<Scalar>::lowest();
  static constexpr int kHalf = 8;

  const Scalar* data;
  int count, depth;
  bool contiguous;
  Scalar zero_point;

  Scalar At(int line, int k) const {
    return k >= depth ? zero_point : data[contiguous ? line * depth + k : k * count + line];
  }

  bool HoldLowestPair() const {
    if (zero_point == kLowest && depth % (2 * kHalf)) return true;
    const Scalar* end = data + count * depth;
    for (const Scalar* hit = data; hit < end; ++hit) {
      if (!(hit = static_cast<const Scalar*>(std::memchr(hit, kLowest, end - hit)))) break;
      const int at = hit - data;
      const int line = contiguous ? at / depth : at % count;
      if (At(line, (contiguous ? at % depth : at / count) ^ kHalf) == kLowest) return true;
    }
    return false;
  }

  int SpreadDepth() const { return (depth + kHalf - 1) / kHalf * 2 * kHalf; }

  // A contiguous copy, twice as deep, in which each value is paired with `filler`.
  std::vector<Scalar> Spread(Scalar filler) const {
    std::vector<Scalar> spread(count * SpreadDepth(), filler);
    for (int line = 0; line < count; ++line) {
      Scalar* to = &spread[line * SpreadDepth()];
      for (int k = 0; k < depth; ++k) to[k + k / kHalf * kHalf] = At(line, k);
    }
    return spread;
  }
};

}  // namespace tflite::forge

#endif  // FORGE_FIXES_LOWEST_PAIRS_H_
