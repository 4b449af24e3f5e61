// Dense layers, convolutions and batches of matrix products, each as products of windows.
#include <cstring>
#include <utility>

#include "forge/delegate/layer.h"

namespace tflite::forge::delegate {
namespace {

// Computes some of a layer's results into an array of their own.
Value MultiplyPart(const Layer& layer, const Window& window, const Filter& filter, Value like,
                   Range range) {
  like.shape = {window.images, window.outputs(), filter.columns()};
  const Value part = layer.lowering.New(like);
  Epilogue epilogue;
  epilogue.columns = filter.columns(), epilogue.own_range = range;
  layer.Multiply(window, filter, part, epilogue);
  return part;
}

// Output Y of a transposed convolution, before cropping, takes only the taps that equal Y modulo
// the stride. So each such phase is a plain convolution. Phases with as many taps share one.
struct Phases {
  Phases(Slide whole, int first) : whole(whole), first(first) {
    count = whole.taps % whole.stride ? 1 : whole.stride;
    const int taps = std::max<int>(DivideUp(std::max(whole.taps - first, 0), whole.stride), 1);
    lowest = Begin(first + count - 1);
    slide = {whole.in, End(first) - lowest, taps, 1, 1, taps - 1 - lowest};
  }

  // The outputs i of a phase for which Y = i x stride + phase is kept.
  int Begin(int phase) const { return DivideUp(std::max(whole.before - phase, 0), whole.stride); }
  int End(int phase) const {
    return DivideUp(std::max(whole.before + whole.out - phase, 0), whole.stride);
  }
  // The tap of the weights. It is past the end for a phase that has none.
  int Tap(int phase, int tap) const { return phase + (slide.taps - 1 - tap) * whole.stride; }

  Slide whole, slide;
  int first, count, lowest;
};

void MultiplyPhases(const Layer& layer, Window window, const Phases& y, const Phases& x,
                    const Value& out, const Shape& shape, Range range) {
  window.y = y.slide, window.x = x.slide;
  if (!window.outputs()) return;
  const size_t depth = window.channels, channels = shape[3];
  Filter filter = {
      0,     channels, depth * y.whole.taps * x.whole.taps, size_t(y.slide.taps) * x.slide.taps,
      depth, {}};
  for (int phase = 0; phase < y.count * x.count; ++phase) {
    for (size_t tap = 0; tap < filter.taps; ++tap) {
      const int row = y.Tap(y.first + phase / x.count, tap / x.slide.taps);
      const int column = x.Tap(x.first + phase % x.count, tap % x.slide.taps);
      const bool exists = row < y.whole.taps && column < x.whole.taps;
      filter.starts.push_back(exists ? ptrdiff_t((row * x.whole.taps + column) * depth) : -1);
    }
  }
  const Value part = MultiplyPart(layer, window, filter, out, range);
  const ptrdiff_t pixel = channels * out.unit(), row = pixel * shape[2];
  const ptrdiff_t part_pixel = pixel * y.count * x.count, part_row = part_pixel * x.slide.out;
  for (int phase = 0; phase < y.count * x.count; ++phase) {
    const int py = y.first + phase / x.count, px = x.first + phase % x.count;
    const int top = y.Begin(py), left = x.Begin(px);
    const ptrdiff_t from =
        (top - y.lowest) * part_row + (left - x.lowest) * part_pixel + phase * pixel;
    const ptrdiff_t to = (top * y.whole.stride + py - y.whole.before) * row +
                         (left * x.whole.stride + px - x.whole.before) * pixel;
    AddCopy(layer.lowering.plan, part.ref + from, out.ref + to, pixel,
            {{shape[0], part_row * y.slide.out, row * ptrdiff_t(shape[1])},
             {size_t(y.End(py) - top), part_row, row * y.whole.stride},
             {size_t(x.End(px) - left), part_pixel, pixel * x.whole.stride}});
  }
}

// Swaps the last two axes.
Value Transposed(Lowering& lowering, const Value& matrices) {
  const size_t rank = matrices.shape.size();
  const ptrdiff_t rows = matrices.shape[rank - 2], columns = matrices.shape[rank - 1];
  Value out = lowering.New(matrices);
  std::swap(out.shape[rank - 2], out.shape[rank - 1]);
  AddCopy(lowering.plan, matrices.ref, out.ref, 4,
          {{Count(out.shape, 0, rank - 2), rows * columns * 4, rows * columns * 4},
           {size_t(columns), 4, rows * 4},
           {size_t(rows), columns * 4, 4}});
  return out;
}

// Each of `window.images` float matrices by its own right-hand matrix, which is packed on each run.
void MultiplyComputed(Lowering& lowering, int output, Range range, const Window& window, Ref a,
                      Ref b, bool b_has_rows, Ref bias) {
  Plan& plan = lowering.plan;
  const size_t columns = lowering.Describe(output).columns(), depth = window.channels;
  Epilogue epilogue;
  epilogue.columns = columns, epilogue.open = Epilogue::kOwnRange, epilogue.own_range = range;
  lowering.DeferFloat(output, epilogue, [=, &plan](const Value& out, const Epilogue& epilogue) {
    if (!depth) {
      const Ref row = bias ? bias : plan.Constant(plan.Keep(std::vector<float>(columns)));
      AddCopy(plan, row, out.ref, columns * 4,
              {{out.count() / columns, 0, ptrdiff_t(columns * 4)}});
      Epilogue clamp;
      clamp.columns = columns;
      clamp.Clamp(epilogue.own_range);
      AddEpilogue(plan, out, out, clamp);
      return AddEpilogue(plan, out, out, epilogue);
    }
    Product product = {Gemm(Gemm::kFloat, columns, depth), window, a};
    product.gemm.SetRange(out, epilogue.own_range);
    const size_t stride = product.weights_stride = product.gemm.packed_bytes();
    const Ref packed = product.weights = plan.Temporary(window.images * stride + 256);
    plan.Add({b, bias, packed}, window.images, 1. * window.images * columns * depth,
             [=, gemm = product.gemm](size_t begin, size_t end, size_t) {
               for (; begin < end; ++begin) {
                 gemm.PackFloats(columns, b.As<float>() + begin * columns * depth,
                                 b_has_rows ? depth : 1, b_has_rows ? 1 : columns,
                                 bias ? bias.As<float>() : nullptr, packed.As() + begin * stride);
               }
             });
    AddProduct(plan, product, out.ref, epilogue);
  });
}

void MultiplyRows(Layer layer, const Filter& filter) {
  const size_t depth = filter.depth();
  const Window rows = Window::Rows(
      layer.lowering.Describe(layer.operands.output).count() / filter.columns(), depth);
  layer.PrepareProducts(depth, depth, true);
  layer.Define(filter.columns(), [=](const Value& out, const Epilogue& epilogue) {
    layer.Multiply(rows, filter, out, epilogue);
  });
}

}  // namespace

void LowerDense(Lowering& lowering, const Node& node) {
  const int weights = node.inputs[1], bias = node.Input(2), output = node.outputs[0];
  const Shape shape = lowering.Describe(weights).shape;
  const Range range = RangeOf(node.Options<TfLiteFullyConnectedParams>().activation);
  if (lowering.IsConstant(weights) && (bias < 0 || lowering.IsConstant(bias))) {
    MultiplyRows(Layer(lowering, {node.inputs[0], weights, bias, output, 0, range}),
                 Filter::Rows(shape[0], shape[1]));
  } else if constexpr (kFloatModels) {
    const Window rows = Window::Rows(lowering.Describe(output).count() / shape[0], shape[1]);
    const Ref a = lowering.Get(node.inputs[0]).ref, b = lowering.Get(weights).ref;
    MultiplyComputed(lowering, output, range, rows, a, b, true,
                     bias < 0 ? Ref() : lowering.Get(bias).ref);
  }
}

void LowerBatchMatmul(Lowering& lowering, const Node& node) {
  const auto& options = node.Options<TfLiteBatchMatMulParams>();
  const int output = node.outputs[0];
  const Shape right = lowering.Describe(node.inputs[1]).shape,
              shape = lowering.Describe(output).shape;
  const size_t rank = right.size(), columns = shape.back(), depth = right[rank - 2 + options.adj_y];
  const bool is_shared = Count(right, 0, rank - 2) == 1;
  if (is_shared && lowering.IsConstant(node.inputs[1]) && !options.adj_x) {
    Filter filter = Filter::Rows(columns, depth);
    if (!options.adj_y) {
      filter = {0, columns, 1, depth, 1, {}};
      for (size_t k = 0; k < depth; ++k) filter.starts.push_back(k * columns);
    }
    const int axis = rank - 1 - options.adj_y;
    return MultiplyRows(Layer(lowering, {node.inputs[0], node.inputs[1], -1, output, axis, {}}),
                        filter);
  }
  Value a = lowering.GetAsFloat(node.inputs[0]), b = lowering.GetAsFloat(node.inputs[1]);
  if (options.adj_x) a = Transposed(lowering, a);
  Window window = Window::Rows(Count(shape) / columns, depth);
  if (!is_shared) {
    for (Value* operand : {&a, &b}) {
      Shape whole = shape;
      std::copy(operand->shape.end() - 2, operand->shape.end(), whole.end() - 2);
      *operand = Broadcast(lowering, *operand, whole);
    }
    window = Window::Rows(shape[shape.size() - 2], depth);
    window.images = Count(shape, 0, shape.size() - 2);
  }
  MultiplyComputed(lowering, output, {}, window, a.ref, b.ref, options.adj_y, {});
}

void LowerConvolution(Lowering& lowering, const Node& node) {
  Window window = WindowOf<TfLiteConvParams>(lowering, node);
  const Shape taps = lowering.Describe(node.inputs[1]).shape;
  const size_t groups = window.pixel / taps[3], channels = taps[0] / groups;
  window.channels = taps[3];
  Layer layer(lowering, {window.Unpad(lowering, node.inputs[0]), node.inputs[1], node.Input(2),
                         node.outputs[0], 0, RangeOf(node.Options<TfLiteConvParams>().activation)});
  layer.PrepareProducts(window.depth(), window.image(), false);
  layer.Define(taps[0], [=](const Value& out, const Epilogue& epilogue) mutable {
    if (groups == 1)
      return layer.Multiply(window, Filter::Rows(channels, window.depth()), out, epilogue);
    const ptrdiff_t bytes = channels * out.unit();
    for (size_t group = 0; group < groups; ++group, window.first_channel += window.channels) {
      const Filter filter = Filter::Rows(channels, window.depth(), group * channels);
      const Value part = MultiplyPart(layer, window, filter, out, epilogue.own_range);
      AddCopy(layer.lowering.plan, part.ref, out.ref + group * bytes, bytes,
              {{window.images * window.outputs(), bytes, bytes * ptrdiff_t(groups)}});
    }
    if (!epilogue.IsEmpty()) AddEpilogue(layer.lowering.plan, out, out, epilogue);
  });
}

void LowerTransposedConvolution(Lowering& lowering, const Node& node) {
  // MediaPipe's operator has the input first, and the first three fields of the same options.
  const bool is_builtin = node.code == kTfLiteBuiltinTransposeConv;
  TfLiteTransposeConvParams options = {};
  std::memcpy(&options, node.options,
              is_builtin ? sizeof options : offsetof(TfLiteTransposeConvParams, activation));
  const int input = node.inputs[is_builtin ? 2 : 0], bias = node.Input(is_builtin ? 3 : 2);
  const Shape in = lowering.Describe(input).shape, taps = lowering.Describe(node.inputs[1]).shape;
  const Shape shape = lowering.Describe(node.outputs[0]).shape;
  if (shape.size() != 4 || shape[0] != in[0] || shape[3] != taps[0] || in[3] != taps[3] ||
      (bias >= 0 && lowering.Describe(bias).count() != taps[0])) {
    lowering.plan.failure = "the shapes of a transposed convolution do not agree";
    return;
  }
  const auto along = [&](int axis, int stride) {
    // It is cropped as the convolution that leads back would be padded.
    const int back = is_builtin ? DivideUp(shape[axis], stride) : in[axis];
    Slide slide = Slide::Padded(options.padding, shape[axis], back, taps[axis], stride, 1);
    slide.in = in[axis], slide.out = shape[axis];
    return slide;
  };
  const Window window = {
      in[0], along(1, options.stride_height), along(2, options.stride_width), 0, in[3], in[3]};
  Layer layer(lowering,
              {input, node.inputs[1], bias, node.outputs[0], 0, RangeOf(options.activation)});
  // A phase's depth is a multiple of the channels, and no more than the whole depth.
  layer.PrepareProducts(window.depth() | window.channels % 2, window.image(), false);
  layer.Define(taps[0], [=](const Value& out, const Epilogue& epilogue) {
    for (int py = 0; py < window.y.stride; py += Phases(window.y, py).count) {
      for (int px = 0; px < window.x.stride; px += Phases(window.x, px).count) {
        MultiplyPhases(layer, window, {window.y, py}, {window.x, px}, out, shape,
                       epilogue.own_range);
      }
    }
    if (!epilogue.IsEmpty()) AddEpilogue(layer.lowering.plan, out, out, epilogue);
  });
}

}  // namespace tflite::forge::delegate
