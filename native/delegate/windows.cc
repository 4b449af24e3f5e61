// Depthwise convolutions and pooling, which treat each channel alone.
#include <cstring>

#include "forge/delegate/layer.h"

namespace tflite::forge::delegate {
namespace {

// Calls `kernel` on each run of windows, one row of the output after another.
void AddWindows(Plan& plan, void (*kernel)(const Windows&), const Window& w, const Value& in,
                const Value& out, const Epilogue& epilogue, const float* weights = nullptr) {
  const size_t unit = in.unit(), channels = w.pixel, row_bytes = channels * w.x.out * unit;
  Windows common = {};
  common.channels = channels, common.pixel_step = channels * w.x.stride;
  common.row_step = channels * w.x.in * w.y.dilation, common.column_step = channels * w.x.dilation;
  common.range = out.is_byte() ? out.Stored(epilogue.own_range) : epilogue.own_range;
  common.weights_row_step = channels * w.x.taps;
  common.bias = weights ? weights + w.depth() : nullptr;
  plan.Add({in.ref, out.ref, epilogue.addend}, w.images * w.y.out,
           out.count() * (w.y.taps * w.x.taps / 2. + 1),
           [=, from = in.ref, to = out.ref, runs = w.x.Runs()](size_t begin, size_t end, size_t) {
             Windows windows = common;
             size_t image = begin ? begin / w.y.out : 0;
             for (int y = begin - image * w.y.out; begin < end; ++begin) {
               const Slide::Taps rows = w.y.Inside(y);
               const ptrdiff_t top = image * w.y.in + w.y.Start(y) + rows.first * w.y.dilation;
               windows.rows = rows.count;
               for (const Slide::Run& run : runs) {
                 const ptrdiff_t left = w.x.Start(run.begin) + run.taps.first * w.x.dilation;
                 windows.in = from.As() + (top * w.x.in + left) * ptrdiff_t(channels * unit);
                 windows.out = to.As() + begin * row_bytes + run.begin * channels * unit;
                 windows.pixels = run.end - run.begin, windows.columns = run.taps.count;
                 if (weights)
                   windows.weights = weights + (rows.first * w.x.taps + run.taps.first) * channels;
                 kernel(windows);
               }
               epilogue.Apply(to.As<float>(), begin * w.x.out, w.x.out);
               if (++y == w.y.out) y = 0, ++image;
             }
           });
}

// The smallest of XNNPACK's 8-bit kernels that has enough taps, if there is one.
const xnn_dwconv_config* ByteKernel(TfLiteType type, size_t taps) {
  if (type != kTfLiteInt8 && type != kTfLiteUInt8) return nullptr;
  const bool is_signed = type == kTfLiteInt8;
  const xnn_dwconv_config* configs =
      is_signed ? xnn_init_qs8_qc8w_dwconv_config() : xnn_init_qu8_dwconv_config();
  for (int at = 0; at < (is_signed ? XNN_MAX_QC8_DWCONV_UKERNELS : XNN_MAX_QU8_DWCONV_UKERNELS);
       ++at) {
    if (configs[at].primary_tile >= taps && !configs[at].last_tile) return &configs[at];
  }
  return nullptr;
}

// Each tile of channels has its biases, its taps column by column, and for int8 its scales.
const char* PackBytes(const Layer& layer, const xnn_dwconv_config& config, const Window& w,
                      int input_zero) {
  const size_t tile = config.channel_tile, channels = w.pixel;
  const bool is_signed = layer.format == Gemm::kInt8;
  const size_t tile_bytes = tile * (4 + config.primary_tile + 4 * is_signed);
  Weights weights = layer.weights;
  const auto fill = [&](char* to) {
    std::vector<char> all(w.depth());
    weights.ReadBytes(0, all.size(), all.data());
    for (size_t first = 0; first < channels; first += tile, to += tile_bytes) {
      std::memset(to, weights.zero(), tile_bytes);
      for (size_t at = 0; at < std::min(tile, channels - first); ++at) {
        uint32_t bias = layer.channels.integer_bias[first + at];
        for (int tap = 0; tap < w.y.taps * w.x.taps; ++tap) {
          const char weight =
              all[(tap % w.y.taps * w.x.taps + tap / w.y.taps) * channels + first + at];
          to[(4 + tap) * tile + at] = weight;
          bias -= input_zero * (is_signed ? int8_t(weight) : uint8_t(weight) - weights.zero());
        }
        std::memcpy(to + 4 * at, &bias, 4);
        if (is_signed)
          std::memcpy(to + tile_bytes - 4 * (tile - at), &layer.channels.scales[first + at], 4);
      }
    }
  };
  Key key = weights.Identity();
  key.Add({tile_bytes, size_t(input_zero)})
      .Add(layer.channels.integer_bias)
      .Add(layer.channels.scales);
  Lowering& lowering = layer.lowering;
  return lowering.plan.Keep(
      lowering.setting.cache->Find(key, DivideUp(channels, tile) * tile_bytes + 256, fill));
}

void AddByteDepthwise(const Layer& layer, const xnn_dwconv_config& config, const Window& w,
                      const Value& in, const Value& out) {
  Plan& plan = layer.lowering.plan;
  const char* weights = PackBytes(layer, config, w, in.zero);
  const char* zeros = plan.Keep(std::vector<char>(w.pixel + 64, in.zero));
  // The kernel takes a pointer for each tap, and adds an offset to all but those to the zeros.
  // Neighbouring windows share the pointers of the columns in which they overlap.
  const uintptr_t origin = reinterpret_cast<uintptr_t>(zeros) + 1;
  const size_t step = w.y.taps * (w.x.dilation == 1 ? std::min(w.x.stride, w.x.taps) : w.x.taps);
  const size_t row = (w.x.out - 1) * step + w.y.taps * w.x.taps;
  std::vector<uintptr_t> table(row * w.y.out + config.primary_tile, origin - 1);
  for (int y = 0; y < w.y.out; ++y) {
    const Slide::Taps rows = w.y.Inside(y);
    for (int x = 0; x < w.x.out; ++x) {
      const Slide::Taps columns = w.x.Inside(x);
      for (int kx = columns.first; kx < columns.first + columns.count; ++kx) {
        for (int ky = rows.first; ky < rows.first + rows.count; ++ky) {
          const size_t pixel =
              (w.y.Start(y) + ky * w.y.dilation) * w.x.in + w.x.Start(x) + kx * w.x.dilation;
          table[y * row + x * step + kx * w.y.taps + ky] = origin + pixel * w.pixel;
        }
      }
    }
  }
  const auto* pointers = reinterpret_cast<const void**>(const_cast<uintptr_t*>(plan.Keep(table)));
  union {
    xnn_qs8_qc8w_conv_minmax_params qs8;
    xnn_qu8_conv_minmax_params qu8;
  } parameters;
  const auto [low, high] = out.Stored(layer.operands.range);
  if (layer.format == Gemm::kInt8) {
    config.init.qs8_qc8w(&parameters.qs8, out.zero, low, high);
  } else {
    config.init.qu8(&parameters.qu8, layer.weights.zero(), layer.channels.scales[0], out.zero, low,
                    high);
  }
  plan.Add({in.ref, out.ref}, w.images * w.y.out, out.count() * (config.primary_tile / 3. + 2),
           [=, from = in.ref, to = out.ref, kernel = config.minmax.unipass](size_t begin,
                                                                            size_t end, size_t) {
             size_t image = begin ? begin / w.y.out : 0;
             for (int y = begin - image * w.y.out; begin < end; ++begin) {
               const size_t offset =
                   reinterpret_cast<uintptr_t>(from.As() + image * w.image()) - origin;
               kernel(w.pixel, w.x.out, const_cast<const void**>(pointers) + y * row, weights,
                      to.As() + begin * w.x.out * w.pixel, step * sizeof(void*), 0, offset, zeros,
                      &parameters);
               if (++y == w.y.out) y = 0, ++image;
             }
           });
}

}  // namespace

void LowerDepthwise(Lowering& lowering, const Node& node) {
  Window window = WindowOf<TfLiteDepthwiseConvParams>(lowering, node);
  const int input = window.Unpad(lowering, node.inputs[0]);
  const xnn_dwconv_config* config =
      ByteKernel(lowering.Tensor(input).type, window.y.taps * window.x.taps);
  const Range range = RangeOf(node.Options<TfLiteDepthwiseConvParams>().activation);
  Layer layer(lowering, {input, node.inputs[1], node.Input(2), node.outputs[0], 3, range}, !config);
  Value in = layer.format == Gemm::kFloat ? lowering.GetAsFloat(input) : lowering.Get(input);
  const size_t channels = lowering.Describe(node.outputs[0]).columns();
  if (channels != window.pixel) {
    // Each input channel is repeated for the outputs that it feeds.
    const size_t count = in.count();
    in.shape = {count, 1};
    in = Broadcast(lowering, in, {count, channels / window.pixel});
    window.channels = window.pixel = channels;
  }
  layer.Define(channels, [=, &lowering](const Value& out, const Epilogue& epilogue) mutable {
    if (layer.format != Gemm::kFloat) return AddByteDepthwise(layer, *config, window, in, out);
    const std::vector<float>& bias = layer.channels.bias;
    const auto fill = [&](char* to) {
      float* floats = reinterpret_cast<float*>(to);
      layer.weights.ReadReals(0, window.depth(), floats);
      std::copy_n(bias.begin(), channels, floats + window.depth());
    };
    const Memory weights = lowering.setting.cache->Find(layer.weights.Identity().Add(bias),
                                                        (window.depth() + channels) * 4, fill);
    AddWindows(lowering.plan, kernels->depthwise, window, in, out, epilogue,
               reinterpret_cast<float*>(lowering.plan.Keep(weights)));
  });
}

void LowerPool(Lowering& lowering, const Node& node) {
  const auto& it = node.Options<TfLitePoolParams>();
  const int input = node.inputs[0], output = node.outputs[0];
  const Value in = lowering.Describe(input), out = lowering.Describe(output);
  const Window window = {
      in.shape[0],
      Slide::Padded(it.padding, in.shape[1], out.shape[1], it.filter_height, it.stride_height, 1),
      Slide::Padded(it.padding, in.shape[2], out.shape[2], it.filter_width, it.stride_width, 1),
      0,
      in.shape[3],
      in.shape[3]};
  Epilogue epilogue;
  epilogue.columns = window.pixel, epilogue.open = Epilogue::kOwnRange,
  epilogue.own_range = RangeOf(it.activation);
  const bool is_max = node.code == kTfLiteBuiltinMaxPool2d;
  if (is_max && in.is_byte() && in.IsStoredLike(out)) {
    const Value bytes = lowering.Get(input);
    return AddWindows(lowering.plan,
                      in.type == kTfLiteInt8 ? kernels->max_pool_int8 : kernels->max_pool_uint8,
                      window, bytes, lowering.Result(output), epilogue);
  }
  lowering.DeferFloat(output, epilogue,
                      [=, &lowering, floats = lowering.GetAsFloat(input)](
                          const Value& to, const Epilogue& epilogue) {
                        AddWindows(lowering.plan,
                                   is_max ? kernels->max_pool : kernels->average_pool, window,
                                   floats, to, epilogue);
                      });
}

}  // namespace tflite::forge::delegate
