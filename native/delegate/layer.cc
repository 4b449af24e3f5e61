#include "forge/delegate/layer.h"

#include <utility>

namespace tflite::forge::delegate {
namespace {

using Parameters = xnn_qd8_quantization_params;

// Gives each part of `size` values the scale and the zero point that suit its own range.
Quantized QuantizeParts(Plan& plan, const Value& in, size_t size, size_t copies) {
  const size_t parts = in.count() / size;
  const Quantized out = {plan.Temporary(in.count()),
                         plan.Temporary((parts * copies + kParameterCopies) * sizeof(Parameters))};
  const xnn_reduce_ukernel_fn find_range = xnn_init_f32_rminmax_config()->ukernel;
  const UnaryKernel convert = xnn_init_f32_to_qs8_cvt_config()->ukernel;
  plan.Add({in.ref, out.values, out.parameters}, parts, in.count(),
           [=, from = in.ref](size_t begin, size_t end, size_t) {
             for (size_t part = begin; part < end; ++part) {
               const float* values = from.As<float>() + part * size;
               float range[2];
               find_range(size * sizeof(float), values, range, nullptr);
               // A range too small to have an inverse scale counts as zero.
               if (!(range[1] > 1e-35f || range[0] < -1e-35f)) range[0] = range[1] = 0;
               const Parameters found =
                   xnn_f32_qd8_asymmetric_quantization_params(range[0], range[1]);
               // A microkernel reads the parameters of rows past the last.
               std::fill_n(out.parameters.As<Parameters>() + part * copies,
                           copies + (part + 1 == parts ? kParameterCopies : 0), found);
               xnn_unary_uparams conversion;
               conversion.f32_qs8_cvt.scalar.scale = 1 / found.inv_scale;
               conversion.f32_qs8_cvt.scalar.output_zero_point = found.zero_point;
               convert(size * sizeof(float), values, out.values.As() + part * size, &conversion);
             }
           });
  return out;
}

// An int16 is 256 times its high byte plus its low byte, so int8 kernels can multiply it exactly.
// All the high bytes come first, and count as further images.
Quantized SplitInt16(Plan& plan, const Value& in, size_t images) {
  const size_t count = in.count();
  const Ref bytes = plan.Temporary(2 * count);
  plan.Add({in.ref, bytes}, count, count, [=, from = in.ref](size_t begin, size_t end, size_t) {
    kernels->split_int16(end - begin, from.As<int16_t>() + begin, bytes.As<int8_t>() + begin,
                         bytes.As<int8_t>() + count + begin);
  });
  std::vector<Parameters> parameters(images * kParameterCopies, {0, 256 * in.scale});
  parameters.resize(2 * parameters.size(), {-128, in.scale});
  return {bytes, plan.Constant(plan.Keep(parameters))};
}

bool HasKernelFor(const Blocks& blocks, [[maybe_unused]] size_t depth) {
#if defined(__x86_64__)
  // Without AVX2, an odd number of blocks leaves the next panel unaligned, and the kernel crashes.
  if (!xnn_init_hardware_config()->use_x86_avx2 && depth / blocks.size % 2) return false;
#endif
  return blocks.size % 32 == 0;
}

}  // namespace

Layer::Layer(Lowering& lowering, const Operands& operands, bool only_float)
    : lowering(lowering), operands(operands), weights(lowering.WeightsOf(operands.weights)) {
  const Value in = lowering.Describe(operands.input), out = lowering.Describe(operands.output);
  const Value described = lowering.Describe(operands.weights);
  const size_t count = described.shape[operands.axis];
  // Weights that a DEQUANTIZE unpacks are meant for float arithmetic.
  if (!described.is_float()) scales_ = weights.ChannelScales(operands.axis);
  channels.bias.resize(count);
  if (operands.bias >= 0) {
    const TfLiteTensor& bias = lowering.Tensor(operands.bias);
    if (bias.type == kTfLiteFloat32) {
      channels.bias = lowering.Reals(operands.bias);
    } else {
      // Its steps are the products of the other two operands' steps, whatever it declares.
      ReadStored(bias, 0, count, channels.bias.data());
      for (size_t at = 0; at < scales_.size(); ++at) channels.bias[at] *= in.scale * scales_[at];
    }
  }
  const bool is_unsigned = weights.type() == kTfLiteUInt8;
  if (only_float || weights.type() == kTfLiteInt16 || (!is_unsigned && weights.zero()) ||
      (!scales_.empty() &&
       weights.MayOverflow(lowering.plan, *lowering.setting.cache, operands.axis))) {
    scales_.clear();
  }
  if (scales_.empty() || !in.is_byte() || in.type != out.type) return;
  std::vector<float> ratios = scales_;
  for (float& ratio : ratios) {
    ratio *= in.scale / out.scale;
    // The limits of XNNPACK's requantization.
    if (!(ratio < 256 && ratio >= (is_unsigned ? 0x1p-32f : 0))) return;
  }
  format = is_unsigned ? Gemm::kUint8 : Gemm::kInt8;
  channels = {{}, ratios, std::vector<int32_t>(count)};
  if (operands.bias < 0) return;
  const std::vector<int64_t> bias = lowering.Integers(operands.bias);
  std::copy_n(bias.begin(), count, channels.integer_bias.begin());
}

void Layer::PrepareProducts(size_t depth, size_t part, bool by_row) {
  Plan& plan = lowering.plan;
  const Value in = lowering.Describe(operands.input);
  const bool is_hybrid = in.is_float() && lowering.Tensor(operands.weights).type != kTfLiteFloat32;
  // Sums of 32 bits hold this many products of two bytes.
  const bool has_integers = !scales_.empty() && weights.type() != kTfLiteUInt8 && depth < 1 << 16;
  const Blocks* blocks = weights.blocks();
  const bool has_blocks = by_row && blocks && weights.is_narrow() && HasKernelFor(*blocks, depth);
  if (format != Gemm::kFloat) {
    in_ = lowering.Get(operands.input);
  } else if (kFloatModels && is_hybrid && (has_integers || has_blocks) && part) {
    const bool in_pairs = weights.is_narrow() && depth % 2 == 0;
    format = has_blocks ? Gemm::kDynamicBlocks : in_pairs ? Gemm::kDynamic4 : Gemm::kDynamic8;
    Quantized& known = lowering[operands.input].by_part_size[2 * part + by_row];
    if (!known.values) {
      known =
          QuantizeParts(plan, lowering.Get(operands.input), part, by_row ? 1 : kParameterCopies);
    }
    in_.ref = known.values, quantization_ = known.parameters, by_row_ = by_row;
    channels.scales = scales_;
  } else if (in.type == kTfLiteInt16 && !in.zero && has_integers && part) {
    format = Gemm::kDynamic8, splits_int16_ = true;
    const size_t images = by_row ? 1 : in.count() / part;
    Quantized& known = lowering[operands.input].by_part_size[images];
    if (!known.values) known = SplitInt16(plan, lowering.Get(operands.input), images);
    in_.ref = known.values, quantization_ = known.parameters;
    channels.scales = scales_;
    for (float& bias : channels.bias) bias /= 2;
  } else {
    in_ = lowering.GetAsFloat(operands.input);
    if (kFloatModels && lowering.setting.half_precision && in.is_float()) {
      format = Gemm::kHalf;
      const Value halves = lowering.New({kTfLiteFloat16, in.shape});
      AddConversion(plan, std::exchange(in_, halves), halves);
    }
  }
}

void Layer::Define(size_t columns, Lowering::Emit emit) const {
  Epilogue epilogue;
  epilogue.columns = columns, epilogue.open = Epilogue::kOwnRange,
  epilogue.own_range = operands.range;
  if (format == Gemm::kInt8 || format == Gemm::kUint8) {
    emit(lowering.Result(operands.output), epilogue);
  } else {
    lowering.DeferFloat(operands.output, epilogue, std::move(emit));
  }
}

void Layer::Multiply(Window window, const Filter& filter, const Value& out,
                     const Epilogue& epilogue) const {
  Plan& plan = lowering.plan;
  const bool is_whole = filter.starts.size() == 1 && filter.channel_stride == filter.depth() &&
                        filter.channels == channels.bias.size();
  if (kFloatModels && format == Gemm::kFloat && is_whole) {
    if (SuitsWinograd(window, filter.columns())) {
      return AddWinograd(lowering, window, in_.ref, weights, channels.bias, out.ref, epilogue);
    }
    if (!filter.starts[0] && SuitsSparse(window, weights, filter.columns())) {
      return AddSparse(lowering, window, in_.ref, weights, channels.bias, out.ref, epilogue);
    }
  }
  const size_t block = format == Gemm::kDynamicBlocks ? weights.blocks()->size : 0;
  Product product = {Gemm(format, filter.columns(), filter.depth(), block),
                     window,
                     in_.ref,
                     in_.zero,
                     quantization_,
                     by_row_};
  Gemm& gemm = product.gemm;
  gemm.SetRange(out, splits_int16_ ? Range() : epilogue.own_range, weights.zero(),
                format == Gemm::kUint8 ? channels.scales[0] : 0);
  product.weights = plan.Constant(gemm.Pack(lowering, weights, filter, channels, in_.zero));
  if (splits_int16_) {
    product.window.images *= 2;
    const Ref halves = plan.Temporary(2 * out.bytes());
    AddProduct(plan, product, halves, {});
    Epilogue sum;
    sum.columns = sum.addend_columns = gemm.columns;
    sum.open = Epilogue::kClosed, sum.addend = halves + out.bytes(), sum.range = epilogue.own_range;
    AddEpilogue(plan, {kTfLiteFloat32, out.shape, 1, 0, halves}, out, sum);
  } else if (kFloatModels && format == Gemm::kHalf) {
    const Value halves = lowering.New({kTfLiteFloat16, out.shape});
    AddProduct(plan, product, halves.ref, {});
    AddConversion(plan, halves, out);
    if (!epilogue.IsEmpty()) AddEpilogue(plan, out, out, epilogue);
  } else {
    AddProduct(plan, product, out.ref, epilogue);
  }
}

}  // namespace tflite::forge::delegate
