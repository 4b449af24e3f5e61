// Operators that work element by element. A quantized one runs in float, or as a table of the float
// kernel's results, unless XNNPACK has a kernel for it.
#include <cmath>
#include <cstring>
#include <numeric>

#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {
namespace {

using Entries = std::array<uint8_t, 256>;
// With spare room at the end.
using TableFloats = std::array<float, 256 + kSpareBytes>;

// Converts between float and another type.
class Converter {
 public:
  Converter(const Value& from, const Value& to) : quantizes_(from.is_float()), unit_(from.unit()) {
    const Value& other = quantizes_ ? to : from;
    scale_ = other.scale, zero_ = other.zero;
    if (other.type == kTfLiteInt16) return;
    const xnn_unary_elementwise_config* config;
    if (kFloatModels && other.type == kTfLiteFloat16) {
      config = quantizes_ ? xnn_init_f32_to_f16_cvt_config() : xnn_init_f16_to_f32_cvt_config();
    } else if (other.type == kTfLiteInt8) {
      config = quantizes_ ? xnn_init_f32_to_qs8_cvt_config() : xnn_init_qs8_to_f32_cvt_config();
    } else {
      config = quantizes_ ? xnn_init_f32_to_qu8_cvt_config() : xnn_init_qu8_to_f32_cvt_config();
    }
    const xnn_quantization_params quantization = {other.zero, other.scale};
    if (config->init) config->init(&parameters_, nullptr, &quantization, &quantization);
    kernel_ = config->ukernel;
  }

  void operator()(size_t count, const void* in, void* out) const {
    if (kernel_) {
      kernel_(count * unit_, in, out, &parameters_);
    } else if (quantizes_) {
      kernels->to_int16(count, static_cast<const float*>(in), 1 / scale_, zero_,
                        static_cast<int16_t*>(out));
    } else {
      kernels->from_int16(count, static_cast<const int16_t*>(in), scale_, zero_,
                          static_cast<float*>(out));
    }
  }

 private:
  bool quantizes_;
  size_t unit_;
  float scale_, zero_;
  UnaryKernel kernel_ = nullptr;
  xnn_unary_uparams parameters_;
};

Table TableOf(Lowering& lowering, int tensor) {
  if (lowering[tensor].table) return *lowering[tensor].table;
  Table identity = {tensor, {}};
  std::iota(identity.entries.begin(), identity.entries.end(), 0);
  return identity;
}

TableFloats RealsOf(const Value& value, const Entries& entries) {
  TableFloats reals = {};
  for (size_t at = 0; at < entries.size(); ++at) {
    reals[at] = ((value.type == kTfLiteInt8 ? int8_t(entries[at]) : entries[at]) - value.zero) *
                value.scale;
  }
  return reals;
}

void DefineTable(Lowering& lowering, int tensor, int source, const TableFloats& reals,
                 Range range = {}) {
  const Value described = lowering.Describe(tensor), in = lowering.Get(source);
  Table table = {source, {}};
  for (size_t at = 0; at < table.entries.size(); ++at) {
    // A value outside the operator's domain becomes zero.
    const float real = std::isnan(reals[at]) ? 0 : std::clamp(reals[at], range.low, range.high);
    table.entries[at] = int(described.Stored({real, real}).low);
  }
  Plan& plan = lowering.plan;
  lowering
      .Defer(tensor,
             [=, &plan](const Value& out, const Epilogue&) {
               const auto* entries =
                   static_cast<const uint8_t*>(plan.KeepCopy(table.entries.data(), 256));
               plan.Add(
                   {in.ref, out.ref}, out.count(), out.count(),
                   [=, from = in.ref, to = out.ref, kernel = xnn_init_x8_lut_config()->microkernel](
                       size_t begin, size_t end, size_t) {
                     kernel(end - begin, from.As<uint8_t>() + begin, to.As<uint8_t>() + begin,
                            entries);
                   });
               plan.AllowInPlace(in.ref, out.ref);
             })
      .table = table;
}

// Lowers an operator that `extend` adds to an epilogue, or else returns false.
void LowerAsEpilogue(Lowering& lowering, int input, int output,
                     const std::function<bool(Epilogue&)>& extend) {
  const Value in = lowering.Describe(input), out = lowering.Describe(output);
  if (Epilogue* open = lowering.Open(input); open && out.is_float() && extend(*open)) {
    return lowering.Pass(input, output);
  }
  Epilogue epilogue;
  const bool is_table = in.is_byte() && out.is_byte();
  epilogue.columns = is_table ? 256 : in.columns();
  extend(epilogue);
  if (is_table) {
    const Table table = TableOf(lowering, input);
    TableFloats reals = RealsOf(in, table.entries);
    epilogue.Apply(reals.data(), 0, 1);
    return DefineTable(lowering, output, table.source, reals);
  }
  lowering.DeferFloat(
      output, epilogue,
      [&plan = lowering.plan, from = lowering.GetAsFloat(input)](
          const Value& to, const Epilogue& epilogue) { AddEpilogue(plan, from, to, epilogue); });
}

// A broadcast as few axes as possible, the innermost first. The strides count elements.
std::vector<Axis> BroadcastAxes(const Shape& a, const Shape& b, const Shape& out) {
  std::vector<Axis> axes;
  ptrdiff_t a_count = 1, b_count = 1;
  for (size_t back = 1; back <= out.size(); ++back) {
    const size_t size = out[out.size() - back];
    if (size == 1) continue;
    const bool in_a = back <= a.size() && a[a.size() - back] > 1,
               in_b = back <= b.size() && b[b.size() - back] > 1;
    if (axes.empty() || in_a != bool(axes.back().from) || in_b != bool(axes.back().to)) {
      axes.push_back({1, in_a * a_count, in_b * b_count});
    }
    axes.back().size *= size;
    if (in_a) a_count *= size;
    if (in_b) b_count *= size;
  }
  if (axes.empty()) axes.push_back({1, 1, 1});
  return axes;
}

// Computes `rows` rows of `columns` results. The strides count elements.
using RowKernel = std::function<void(size_t rows, size_t columns, const char* a, size_t a_stride,
                                     const char* b, size_t b_stride, char* out)>;

// `axes` come from BroadcastAxes. An epilogue's columns are those of the first axis, if there are
// more.
void AddBinary(Plan& plan, std::vector<Axis> axes, const Value& a, const Value& b, const Value& out,
               const RowKernel& kernel, const Epilogue& epilogue) {
  const size_t unit = out.unit(), columns = epilogue.columns;
  const bool is_flat = axes.size() == 1;
  if (is_flat)
    axes.push_back({axes[0].size / columns, ptrdiff_t(axes[0].from * columns),
                    ptrdiff_t(axes[0].to * columns)});
  const RowBlocks blocks(columns);
  plan.Add({a.ref, b.ref, out.ref, epilogue.addend}, out.count() / columns, out.count(),
           [=, a = a.ref, b = b.ref, out = out.ref](size_t begin, size_t end, size_t) {
             blocks(begin, end, [&](size_t first, size_t count) {
               for (size_t row = first, rows; row < first + count; row += rows) {
                 size_t a_at = 0, b_at = 0, rest = row, within = 0;
                 for (size_t axis = 1; rest; ++axis) {
                   const size_t outer = rest < axes[axis].size ? 0 : rest / axes[axis].size,
                                at = rest - outer * axes[axis].size;
                   a_at += at * axes[axis].from, b_at += at * axes[axis].to, rest = outer;
                   if (axis == 1) within = at;
                 }
                 rows = std::min(first + count - row, axes[1].size - within);
                 kernel(is_flat ? 1 : rows, is_flat ? rows * columns : columns,
                        a.As() + a_at * unit, axes[1].from, b.As() + b_at * unit, axes[1].to,
                        out.As() + row * columns * unit);
               }
               epilogue.Apply(out.As<float>(), first, count);
             });
           });
  for (const Value* in : {&b, &a}) {
    if (in->count() == out.count() && in->ref.buffer != epilogue.addend.buffer &&
        (a.ref.buffer != b.ref.buffer || a.count() == b.count())) {
      plan.AllowInPlace(in->ref, out.ref);
    }
  }
}

Epilogue EpilogueFor(const std::vector<Axis>& axes, const Value& out) {
  Epilogue epilogue;
  epilogue.columns = axes.size() > 1 ? axes[0].size : out.columns();
  return epilogue;
}

void LowerFloatBinary(Lowering& lowering, Binary op, Value a, Value b, int output, Range range) {
  const Value described = lowering.Describe(output);
  std::vector<Axis> axes = BroadcastAxes(a.shape, b.shape, described.shape);
  if (!axes[0].from && !kernels->binary[op][kFirst]) {
    std::swap(a, b);
    axes = BroadcastAxes(a.shape, b.shape, described.shape);
  }
  const auto kernel = kernels->binary[op][!axes[0].from ? kFirst
                                          : !axes[0].to ? kSecond
                                                        : kNeither];
  const RowKernel rows = [kernel](size_t rows, size_t columns, const char* x, size_t x_stride,
                                  const char* y, size_t y_stride, char* out) {
    kernel(rows, columns, reinterpret_cast<const float*>(x), x_stride,
           reinterpret_cast<const float*>(y), y_stride, reinterpret_cast<float*>(out));
  };
  Epilogue epilogue = EpilogueFor(axes, described);
  epilogue.Clamp(range);
  lowering.DeferFloat(output, epilogue,
                      [=, &plan = lowering.plan](const Value& out, const Epilogue& epilogue) {
                        AddBinary(plan, axes, a, b, out, rows, epilogue);
                      });
}

// Returns false if XNNPACK's 8-bit kernels cannot take these scales, or would have to clamp.
bool LowerByteBinary(Lowering& lowering, const Node& node, Binary op, Range range) {
  Value a = lowering.Describe(node.inputs[0]), b = lowering.Describe(node.inputs[1]);
  const Value out = lowering.Describe(node.outputs[0]);
  const Range stored = out.Stored(range);
  if (op > kMul || a.type != out.type || b.type != out.type || stored.high - stored.low < 255)
    return false;
  const float ratios[] = {(op == kMul ? b.scale : 1) * a.scale / out.scale,
                          op == kMul ? 1 : b.scale / out.scale};
  for (float ratio : ratios) {
    if (!(ratio >= (op == kMul ? 0x1p-16f : 0x1p-10f) && ratio < 256)) return false;
  }
  const bool is_signed = out.type == kTfLiteInt8;
  const xnn_binary_elementwise_config* config =
      op == kMul ? (is_signed ? xnn_init_qs8_vmul_config() : xnn_init_qu8_vmul_config())
                 : (is_signed ? xnn_init_qs8_vadd_config() : xnn_init_qu8_vadd_config());
  a = lowering.Get(node.inputs[0]), b = lowering.Get(node.inputs[1]);
  if (op == kSub) b.scale = -b.scale;
  if (!BroadcastAxes(a.shape, b.shape, out.shape)[0].from) std::swap(a, b);
  const std::vector<Axis> axes = BroadcastAxes(a.shape, b.shape, out.shape);
  const xnn_quantization_params scales[] = {
      {a.zero, a.scale}, {b.zero, b.scale}, {out.zero, out.scale}};
  xnn_binary_uparams parameters;
  config->init(&parameters, scales, scales + 1, scales + 2);
  const xnn_vbinary_ukernel_fn kernel = axes[0].to ? config->op_ukernel : config->opc_ukernel;
  const RowKernel rows = [=](size_t rows, size_t columns, const char* x, size_t x_stride,
                             const char* y, size_t y_stride, char* to) {
    for (; rows; --rows, x += x_stride, y += y_stride, to += columns)
      kernel(columns, x, y, to, &parameters);
  };
  AddBinary(lowering.plan, axes, a, b, lowering.Result(node.outputs[0]), rows,
            EpilogueFor(axes, out));
  return true;
}

// Two 8-bit operands that are functions of one tensor, as in SiLU, give another such function.
bool LowerAsTable(Lowering& lowering, const Node& node, Binary op, Range range) {
  if (!lowering.Describe(node.inputs[0]).is_byte() || !lowering.Describe(node.inputs[1]).is_byte())
    return false;
  const Table a = TableOf(lowering, node.inputs[0]), b = TableOf(lowering, node.inputs[1]);
  if (a.source != b.source) return false;
  TableFloats reals = RealsOf(lowering.Describe(node.inputs[0]), a.entries);
  kernels->binary[op][kNeither](1, 256, reals.data(), 0,
                                RealsOf(lowering.Describe(node.inputs[1]), b.entries).data(), 0,
                                reals.data());
  DefineTable(lowering, node.outputs[0], a.source, reals, range);
  return true;
}

bool TakeSlopes(Plan& plan, Epilogue& epilogue, std::vector<float> slopes) {
  if (!epilogue.Take(Epilogue::kSlopes)) return false;
  slopes.resize(epilogue.columns, float(slopes[0]));
  epilogue.slopes = plan.Keep(slopes);
  return true;
}

// Tries to make a float operator part of the step that computes its operand `tensor`.
bool Join(Lowering& lowering, Binary op, int tensor, int other, int output, Range range) {
  Epilogue* epilogue = lowering.Open(tensor);
  const Value out = lowering.Describe(output), operand = lowering.Describe(other);
  if (!epilogue || lowering.Describe(tensor).count() != out.count()) return false;
  const bool has_its_columns = epilogue->columns == out.columns();
  const bool is_scalar = lowering.IsConstant(other) && operand.count() == 1;
  if (op == kAdd && operand.count() == out.count() && epilogue->Take(Epilogue::kAddend)) {
    // It may be a narrower tensor with zeros after each pixel.
    const std::optional<Padding>& padding = lowering[other].padding;
    const Value source = lowering.Describe(padding ? padding->source : other);
    const bool is_narrower = padding && has_its_columns && !padding->before.back() &&
                             source.count() * out.columns() == out.count() * source.columns() &&
                             source.count();
    epilogue->addend = lowering.Get(is_narrower ? padding->source : other).ref;
    epilogue->addend_columns = is_narrower ? source.columns() : epilogue->columns;
    epilogue->Clamp(range);
  } else if ((op == kMax || op == kMin) && is_scalar) {
    const float limit = lowering.Reals(other)[0];
    if (std::isnan(limit) ||
        !epilogue->Clamp(op == kMax ? Range{limit, kInfinity} : Range{-kInfinity, limit}))
      return false;
  } else if (op == kPrelu && lowering.IsConstant(other) && has_its_columns &&
             operand.count() == operand.columns()) {
    if (!TakeSlopes(lowering.plan, *epilogue, lowering.Reals(other))) return false;
  } else {
    return false;
  }
  lowering.Pass(tensor, output);
  return true;
}

}  // namespace

void AddConversion(Plan& plan, const Value& from, const Value& to) {
  plan.Add({from.ref, to.ref}, from.count(), from.count(),
           [convert = Converter(from, to), in = from.ref, in_unit = from.unit(), out = to.ref,
            out_unit = to.unit()](size_t begin, size_t end, size_t) {
             convert(end - begin, in.As() + begin * in_unit, out.As() + begin * out_unit);
           });
}

void AddEpilogue(Plan& plan, const Value& from, const Value& to, const Epilogue& epilogue) {
  plan.Add({from.ref, to.ref, epilogue.addend}, to.count() / epilogue.columns,
           to.count() * (epilogue.function.kernel ? 4. : 1.),
           [=, in = from.ref, out = to.ref, blocks = RowBlocks(epilogue.columns)](
               size_t begin, size_t end, size_t) {
             blocks(begin, end, [&](size_t row, size_t rows) {
               epilogue.Apply(in.As<float>(), out.As<float>(), row, rows, 0, epilogue.columns);
             });
           });
  if (from.ref.buffer != epilogue.addend.buffer && from.ref.buffer != to.ref.buffer)
    plan.AllowInPlace(from.ref, to.ref);
}

void LowerBinary(Lowering& lowering, const Node& node, Binary op) {
  const int a = node.inputs[0], b = node.inputs[1], output = node.outputs[0];
  // The options of these four start with the activation.
  const Range range = op <= kDiv ? RangeOf(node.Options<TfLiteFusedActivation>()) : Range();
  const Value out = lowering.Describe(output);
  if (out.is_byte() &&
      (LowerAsTable(lowering, node, op, range) || LowerByteBinary(lowering, node, op, range)))
    return;
  if (kFloatModels && out.is_float()) {
    // The later operand's step is the one to extend: the other's has to run before it anyway.
    const bool b_is_later = lowering.Open(b) && (!lowering.Open(a) ||
                                                 lowering[b].origin.node > lowering[a].origin.node);
    if (op != kPrelu && b_is_later && Join(lowering, op, b, a, output, range)) return;
    if (Join(lowering, op, a, b, output, range)) return;
    if (op != kPrelu && Join(lowering, op, b, a, output, range)) return;
  }
  const Value first = lowering.GetAsFloat(a);
  LowerFloatBinary(lowering, op, first, lowering.GetAsFloat(b), output, range);
}

void LowerUnary(Lowering& lowering, const Node& node, Function function) {
  LowerAsEpilogue(lowering, node.inputs[0], node.outputs[0], [&](Epilogue& epilogue) {
    return epilogue.Take(Epilogue::kFunction) && (epilogue.function = function, true);
  });
}

void LowerClamp(Lowering& lowering, const Node& node, Range range) {
  LowerAsEpilogue(lowering, node.inputs[0], node.outputs[0],
                  [&](Epilogue& epilogue) { return epilogue.Clamp(range); });
}

void LowerLeakyRelu(Lowering& lowering, const Node& node) {
  LowerAsEpilogue(lowering, node.inputs[0], node.outputs[0], [&](Epilogue& epilogue) {
    return TakeSlopes(lowering.plan, epilogue, {node.Options<TfLiteLeakyReluParams>().alpha});
  });
}

void LowerConversion(Lowering& lowering, const Node& node) {
  const int input = node.inputs[0], output = node.outputs[0];
  const Value in = lowering.Describe(input), out = lowering.Describe(output);
  if (in.IsStoredLike(out)) return lowering.Define(output, lowering.Get(input).ref);
  if (in.is_byte() && out.is_byte()) return LowerClamp(lowering, node, {});
  const Value floats = lowering.GetAsFloat(input);
  if (out.is_float()) return lowering.Define(output, floats.ref);
  AddConversion(lowering.plan, floats, lowering.Result(output));
}

}  // namespace tflite::forge::delegate
