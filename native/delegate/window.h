// How a window slides over an image.
#ifndef FORGE_DELEGATE_WINDOW_H_
#define FORGE_DELEGATE_WINDOW_H_

#include <algorithm>

#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {

// Along one axis. Tap t of output i reads input i x stride + t x dilation - before.
struct Slide {
  int in = 1, out = 1, taps = 1, stride = 1, dilation = 1, before = 0;

  static Slide Padded(TfLitePadding padding, int in, int out, int taps, int stride, int dilation) {
    Slide slide = {in, out, taps, stride, dilation};
    if (padding == kTfLitePaddingSame)
      slide.before = std::max(slide.Start(out - 1) + slide.span() - in, 0) / 2;
    return slide;
  }

  int span() const { return (taps - 1) * dilation + 1; }
  int Start(int output) const { return output * stride - before; }
  bool IsInside() const { return before <= 0 && Start(out - 1) + span() <= in; }

  // The taps of an output that lie inside the image.
  struct Taps {
    int first, count;
  };
  Taps Inside(int output) const {
    int first = 0, end = taps;
    const int start = Start(output);
    while (first < end && start + first * dilation < 0) ++first;
    while (first < end && start + (end - 1) * dilation >= in) --end;
    return {first, end - first};
  }

  // Neighbouring outputs that have the same taps inside.
  struct Run {
    int begin, end;
    Taps taps;
  };
  std::vector<Run> Runs() const {
    std::vector<Run> runs;
    for (int output = 0; output < out; ++output) {
      const Taps inside = Inside(output);
      const Taps* last = runs.empty() ? nullptr : &runs.back().taps;
      if (!last || last->first != inside.first || last->count != inside.count) {
        runs.push_back({output, output, inside});
      }
      ++runs.back().end;
    }
    return runs;
  }
};

struct Window {
  size_t images = 1;
  Slide y, x;
  // The channels that each tap reads, out of those that a pixel has.
  size_t first_channel = 0, channels = 0, pixel = 0;

  // Each of `rows` rows of a matrix is a pixel.
  static Window Rows(size_t rows, size_t depth) {
    return {1, {}, {int(rows), int(rows)}, 0, depth, depth};
  }

  size_t outputs() const { return size_t(y.out) * x.out; }
  size_t depth() const { return channels * y.taps * x.taps; }
  size_t image() const { return pixel * y.in * x.in; }

  // Reads through a PAD of the height and width. Returns the tensor to read.
  int Unpad(Lowering& lowering, int tensor) {
    const std::optional<Padding>& padding = lowering[tensor].padding;
    if (!padding) return tensor;
    const Shape source = lowering.Describe(padding->source).shape;
    if (source[0] != images || source[3] != pixel) return tensor;
    y.in = source[1], y.before += padding->before[1];
    x.in = source[2], x.before += padding->before[2];
    return padding->source;
  }
};

// The window of a convolution, given its node's options.
template <typename Options>
Window WindowOf(const Lowering& lowering, const Node& node) {
  const Options& it = node.Options<Options>();
  const Shape in = lowering.Describe(node.inputs[0]).shape;
  const Shape taps = lowering.Describe(node.inputs[1]).shape;
  const Shape out = lowering.Describe(node.outputs[0]).shape;
  return {
      in[0],
      Slide::Padded(it.padding, in[1], out[1], taps[1], it.stride_height,
                    it.dilation_height_factor),
      Slide::Padded(it.padding, in[2], out[2], taps[2], it.stride_width, it.dilation_width_factor),
      0,
      in[3],
      in[3]};
}

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_WINDOW_H_
