// Bilinear and nearest-neighbour resizing. The coordinates are rounded as in TFLite's kernels.
#include <cmath>

#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {
namespace {

float Ratio(size_t in, size_t out, bool aligns_corners) {
  return aligns_corners && out > 1 ? (in - 1.f) / (out - 1) : float(in) / out;
}

// For each output along an axis: its two neighbours times `stride`, and the share of the second.
struct Neighbours {
  Neighbours(size_t in, size_t out, size_t stride, const TfLiteResizeBilinearParams& options) {
    const float ratio = Ratio(in, out, options.align_corners), last = in - 1;
    for (size_t at = 0; at < out; ++at) {
      const float place = options.half_pixel_centers ? (at + 0.5f) * ratio - 0.5f : at * ratio;
      const float lower = std::clamp(std::floor(place), 0.f, last);
      first.push_back(size_t(lower) * stride);
      second.push_back(size_t(std::clamp(std::ceil(place), 0.f, last)) * stride);
      share.push_back(place - lower);
    }
  }

  std::vector<uint32_t> first, second;
  std::vector<float> share;
};

std::vector<size_t> Nearest(size_t in, size_t out,
                            const TfLiteResizeNearestNeighborParams& options) {
  std::vector<size_t> sources(out);
  for (size_t at = 0; at < out; ++at) {
    const float place =
        (at + (options.half_pixel_centers ? 0.5f : 0)) * Ratio(in, out, options.align_corners);
    sources[at] = std::min<size_t>(options.align_corners ? std::round(place) : place, in - 1);
  }
  return sources;
}

bool HasPixels(Plan& plan, const Value& image) {
  if (!image.count()) plan.failure = "an empty image cannot be resized";
  return image.count();
}

}  // namespace

void LowerResizeBilinear(Lowering& lowering, const Node& node) {
  const Value in = lowering.GetAsFloat(node.inputs[0]);
  if (!HasPixels(lowering.plan, in)) return;
  const Shape shape = lowering.Describe(node.outputs[0]).shape;
  const size_t channels = shape[3], line = in.shape[2] * channels, image = in.shape[1] * line;
  const size_t height = shape[1], width = shape[2];
  const auto& options = node.Options<TfLiteResizeBilinearParams>();
  const Neighbours y(in.shape[1], height, line, options), x(in.shape[2], width, channels, options);
  Plan& plan = lowering.plan;
  lowering.DeferFloat(
      node.outputs[0], {channels}, [=, &plan](const Value& out, const Epilogue& epilogue) {
        const size_t room = RoundUp(line, 16) + 16;
        const Ref lines = plan.Temporary(room * sizeof(float) * plan.threads());
        plan.Add({in.ref, lines, out.ref, epilogue.addend}, shape[0] * height, 3. * out.count(),
                 [=, from = in.ref, to = out.ref](size_t begin, size_t end, size_t thread) {
                   float* mixed = lines.As<float>() + thread * room;
                   for (; begin < end; ++begin) {
                     const size_t row = begin % height;
                     kernels->interpolate(1, line, from.As<float>() + begin / height * image,
                                          &y.first[row], &y.second[row], &y.share[row], mixed);
                     kernels->interpolate(width, channels, mixed, x.first.data(), x.second.data(),
                                          x.share.data(),
                                          to.As<float>() + begin * width * channels);
                     epilogue.Apply(to.As<float>(), begin * width, width);
                   }
                 });
      });
}

void LowerResizeNearest(Lowering& lowering, const Node& node) {
  const Value in = lowering.Get(node.inputs[0]), out = lowering.Result(node.outputs[0]);
  if (!HasPixels(lowering.plan, in)) return;
  const auto& options = node.Options<TfLiteResizeNearestNeighborParams>();
  const size_t height = out.shape[1], width = out.shape[2], in_height = in.shape[1],
               in_width = in.shape[2];
  const std::vector<size_t> y = Nearest(in_height, height, options),
                            x = Nearest(in_width, width, options);
  const size_t pixel = in.shape[3] * in.unit(), times = width / in_width;
  bool repeats = width % in_width == 0;
  for (size_t at = 0; repeats && at < width; ++at) repeats = x[at] == at / times;
  lowering.plan.Add({in.ref, out.ref}, out.shape[0] * height, out.bytes() / 8.,
                    [=, from = in.ref, to = out.ref](size_t begin, size_t end, size_t) {
                      for (; begin < end; ++begin) {
                        const char* source =
                            from.As() +
                            (begin / height * in_height + y[begin % height]) * in_width * pixel;
                        char* target = to.As() + begin * width * pixel;
                        for (size_t at = 0; at < (repeats ? times : width); ++at) {
                          kernels->copy_runs(repeats ? in_width : 1, pixel, source + x[at] * pixel,
                                             pixel, target + at * pixel, times * pixel);
                        }
                      }
                    });
}

}  // namespace tflite::forge::delegate
