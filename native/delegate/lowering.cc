#include "forge/delegate/lowering.h"

#include <cmath>
#include <utility>

namespace tflite::forge::delegate {

size_t Count(const Shape& shape, size_t begin, size_t end) {
  size_t count = 1;
  for (size_t axis = begin; axis < std::min(end, shape.size()); ++axis) count *= shape[axis];
  return count;
}

Range RangeOf(TfLiteFusedActivation activation) {
  if (activation == kTfLiteActRelu) return {0, kInfinity};
  if (activation == kTfLiteActRelu6) return {0, 6};
  return activation == kTfLiteActReluN1To1 ? Range{-1, 1} : Range{};
}

Range Value::Stored(Range real) const {
  const float lowest = type == kTfLiteInt8 ? -128 : 0;
  const auto stored = [&](float x) {
    return std::clamp(std::round(x / scale) + zero, lowest, lowest + 255);
  };
  return {stored(real.low), stored(real.high)};
}

bool Lowering::IsConstant(int tensor) const {
  return Tensor(tensor).allocation_type == kTfLiteMmapRo || setting.packed_in.count(tensor);
}

Weights Lowering::WeightsOf(int tensor) const {
  const TfLiteTensor *described = &Tensor(tensor), *stored = described;
  for (auto source = setting.packed_in.find(tensor); source != setting.packed_in.end();
       source = setting.packed_in.find(source->second)) {
    stored = &Tensor(source->second);
    if (!stored->sparsity) described = stored;
  }
  return Weights(setting.context->tensors, *described, *stored);
}

std::vector<float> Lowering::Reals(int constant) const {
  std::vector<float> reals(Describe(constant).count());
  WeightsOf(constant).ReadReals(0, reals.size(), reals.data());
  return reals;
}

std::vector<int64_t> Lowering::Integers(int parameter) const {
  const TfLiteTensor& tensor = Tensor(parameter);
  std::vector<int64_t> integers(Describe(parameter).count());
  for (size_t at = 0; at < integers.size(); ++at) {
    integers[at] = tensor.type == kTfLiteInt64 ? tensor.data.i64[at] : tensor.data.i32[at];
  }
  return integers;
}

Value Lowering::Describe(int index) const {
  const TfLiteTensor& tensor = Tensor(index);
  Value value = {tensor.type, Shape(tensor.dims->data, tensor.dims->data + tensor.dims->size)};
  if (!value.is_float()) value.scale = tensor.params.scale, value.zero = tensor.params.zero_point;
  return value;
}

Value Lowering::New(Value like) {
  like.ref = plan.Temporary(like.bytes());
  return like;
}

Value Lowering::Get(int tensor) {
  Slot& slot = slots_[tensor];
  if (slot.value.ref) return slot.value;
  Value& value = slot.value = Describe(tensor);
  if (slot.emit) {
    value = New(value);
    const Origin current = std::exchange(plan.origin, slot.origin);
    std::exchange(slot.emit, nullptr)(value, slot.epilogue.value_or(Epilogue{}));
    plan.origin = current;
  } else if (setting.packed_in.count(tensor)) {
    char* copy = plan.Keep(Allocate(value.bytes()));
    Weights weights = WeightsOf(tensor);
    if (copy && value.is_float())
      weights.ReadReals(0, value.count(), reinterpret_cast<float*>(copy));
    if (copy && !value.is_float()) weights.ReadBytes(0, value.count(), copy);
    value.ref = plan.Constant(copy);
  } else if (Tensor(tensor).allocation_type == kTfLiteMmapRo) {
    const char* data = Tensor(tensor).data.raw;
    // Reading past the end is safe only within the same page.
    const bool is_safe =
        (reinterpret_cast<uintptr_t>(data) + value.bytes() - 1) % 4096 < 4096 - kSpareBytes;
    const bool is_aligned = reinterpret_cast<uintptr_t>(data) % value.unit() == 0;
    value.ref = plan.Constant(is_safe && is_aligned ? data : plan.KeepCopy(data, value.bytes()));
  } else {
    value.ref = plan.Tensor(tensor);
  }
  return value;
}

Value Lowering::GetAsFloat(int tensor) {
  if (Tensor(tensor).type == kTfLiteFloat32) return Get(tensor);
  Value floats = {kTfLiteFloat32, Describe(tensor).shape};
  Ref& known = slots_[tensor].as_float;
  if (!known && IsConstant(tensor)) known = plan.Constant(plan.Keep(Reals(tensor)));
  if (!known) AddConversion(plan, Get(tensor), floats = New(floats)), known = floats.ref;
  floats.ref = known;
  return floats;
}

void Lowering::Define(int tensor, Ref ref) { (slots_[tensor].value = Describe(tensor)).ref = ref; }

Value Lowering::Result(int tensor) { return slots_[tensor].value = New(Describe(tensor)); }

Lowering::Slot& Lowering::Defer(int tensor, Emit emit) {
  Slot& slot = slots_[tensor];
  slot.emit = std::move(emit);
  slot.origin = plan.origin;
  return slot;
}

void Lowering::DeferFloat(int tensor, const Epilogue& epilogue, Emit emit) {
  if (Tensor(tensor).type == kTfLiteFloat32) {
    Defer(tensor, std::move(emit)).epilogue = epilogue;
    return;
  }
  const Value floats = New({kTfLiteFloat32, Describe(tensor).shape});
  emit(floats, epilogue);
  AddConversion(plan, floats, Result(tensor));
}

Epilogue* Lowering::Open(int tensor) {
  Slot& slot = slots_[tensor];
  return slot.emit && slot.epilogue && slot.uses == 1 ? &*slot.epilogue : nullptr;
}

void Lowering::Pass(int from, int to) {
  Slot &source = slots_[from], &target = slots_[to];
  target.emit = std::exchange(source.emit, nullptr);
  target.epilogue = source.epilogue;
  target.origin = source.origin;
}

void Lowering::FindSilus(std::vector<Node>& nodes) {
  std::map<int, Node*> sigmoids;
  for (Node& node : nodes) {
    if (node.outputs.empty() || Tensor(node.outputs[0]).type != kTfLiteFloat32) continue;
    const int out = node.outputs[0];
    if (node.code == kTfLiteBuiltinLogistic && slots_[out].uses == 1) sigmoids[out] = &node;
    if (node.code != kTfLiteBuiltinMul || node.Options<TfLiteMulParams>().activation) continue;
    for (int side : {0, 1}) {
      const int x = node.inputs[side];
      const auto sigmoid = sigmoids.find(node.inputs[!side]);
      if (sigmoid == sigmoids.end() || sigmoid->second->inputs[0] != x) continue;
      // Its step would never be needed, but it would keep `x` from joining an epilogue.
      sigmoid->second->code = kTfLiteBuiltinCustom;
      sigmoid->second->inputs.clear();
      node.code = kSiluCode;
      node.inputs = {x};
      --slots_[x].uses;
      break;
    }
  }
}

void Lowering::Lower(std::vector<Node> nodes, const std::vector<int>& outputs) {
  for (const Node& node : nodes) {
    for (int tensor : node.inputs) ++slots_[tensor].uses;
  }
  for (int tensor : outputs) ++slots_[tensor].uses;
  if (kFloatModels) FindSilus(nodes);
  for (const Node& node : nodes) {
    plan.origin = node.origin;
    bool has_work = node.outputs.empty();
    for (int tensor : node.outputs) {
      if (Tensor(tensor).allocation_type == kTfLitePersistentRo) {
        // The node's own kernel has computed it from constants.
        Define(tensor, plan.Constant(plan.KeepCopy(Tensor(tensor).data.raw, Tensor(tensor).bytes)));
      } else if (!Describe(tensor).count()) {
        Result(tensor);
      } else {
        has_work = true;
      }
    }
    if (has_work && !node.inputs.empty()) LowerNode(node);
  }
  for (int tensor : outputs) {
    if (Tensor(tensor).allocation_type == kTfLitePersistentRo) continue;
    const Value value = Get(tensor);
    if (!plan.Bind(value.ref, value.bytes(), tensor)) {
      AddCopy(plan, value.ref, plan.Tensor(tensor), value.bytes());
    }
  }
}

namespace {

Function Own(Unary function) { return {kernels->unary[function]}; }
Function Of(const xnn_unary_elementwise_config* config) { return {config->ukernel}; }

Function Elu() {
  static const xnn_unary_uparams parameters = [] {
    xnn_unary_uparams made;
    xnn_unary_params alpha;
    alpha.elu.alpha = 1;
    xnn_init_f32_elu_config()->init(&made, &alpha, nullptr, nullptr);
    return made;
  }();
  return {xnn_init_f32_elu_config()->ukernel, &parameters};
}

}  // namespace

// A selective build removes the labels of other operators, and so their code. support.cc lists the
// same operators.
void Lowering::LowerNode(const Node& node) {
  if constexpr (kFloatModels) {
    if (node.code == kSiluCode) return LowerUnary(*this, node, Own(kSilu));
  }
  switch (node.code) {
    case kTfLiteBuiltinAdd:
      return LowerBinary(*this, node, kAdd);
    case kTfLiteBuiltinSub:
      return LowerBinary(*this, node, kSub);
    case kTfLiteBuiltinMul:
      return LowerBinary(*this, node, kMul);
    case kTfLiteBuiltinDiv:
      return LowerBinary(*this, node, kDiv);
    case kTfLiteBuiltinMinimum:
      return LowerBinary(*this, node, kMin);
    case kTfLiteBuiltinMaximum:
      return LowerBinary(*this, node, kMax);
    case kTfLiteBuiltinSquaredDifference:
      return LowerBinary(*this, node, kSquaredDifference);
    case kTfLiteBuiltinPrelu:
      return LowerBinary(*this, node, kPrelu);
    case kTfLiteBuiltinLeakyRelu:
      return LowerLeakyRelu(*this, node);
    case kTfLiteBuiltinRelu:
      return LowerClamp(*this, node, {0, kInfinity});
    case kTfLiteBuiltinRelu6:
      return LowerClamp(*this, node, {0, 6});
    case kTfLiteBuiltinRelu0To1:
      return LowerClamp(*this, node, {0, 1});
    case kTfLiteBuiltinReluN1To1:
      return LowerClamp(*this, node, {-1, 1});
    case kTfLiteBuiltinAbs:
      return LowerUnary(*this, node, Own(kAbs));
    case kTfLiteBuiltinExp:
      return LowerUnary(*this, node, Own(kExp));
    case kTfLiteBuiltinHardSwish:
      return LowerUnary(*this, node, Own(kHardSwish));
    case kTfLiteBuiltinLogistic:
      return LowerUnary(*this, node, Own(kSigmoid));
    case kTfLiteBuiltinNeg:
      return LowerUnary(*this, node, Own(kNeg));
    case kTfLiteBuiltinRsqrt:
      return LowerUnary(*this, node, Own(kRsqrt));
    case kTfLiteBuiltinSqrt:
      return LowerUnary(*this, node, Own(kSqrt));
    case kTfLiteBuiltinSquare:
      return LowerUnary(*this, node, Own(kSquare));
    case kTfLiteBuiltinCeil:
      return LowerUnary(*this, node, Of(xnn_init_f32_rndu_config()));
    case kTfLiteBuiltinElu:
      return LowerUnary(*this, node, Elu());
    case kTfLiteBuiltinFloor:
      return LowerUnary(*this, node, Of(xnn_init_f32_rndd_config()));
    case kTfLiteBuiltinLog:
      return LowerUnary(*this, node, Of(xnn_init_f32_log_config()));
    case kTfLiteBuiltinRound:
      return LowerUnary(*this, node, Of(xnn_init_f32_rndne_config()));
    case kTfLiteBuiltinTanh:
      return LowerUnary(*this, node, Of(xnn_init_f32_tanh_config()));
    case kTfLiteBuiltinGelu:
      return LowerUnary(*this, node,
                        Own(node.Options<TfLiteGeluParams>().approximate ? kTanhGelu : kGelu));
    case kTfLiteBuiltinDequantize:
    case kTfLiteBuiltinQuantize:
      return LowerConversion(*this, node);
    case kTfLiteBuiltinConv2d:
      return LowerConvolution(*this, node);
    case kTfLiteBuiltinDepthwiseConv2d:
      return LowerDepthwise(*this, node);
    case kTfLiteBuiltinFullyConnected:
      return LowerDense(*this, node);
    case kTfLiteBuiltinBatchMatmul:
      return LowerBatchMatmul(*this, node);
    case kTfLiteBuiltinAveragePool2d:
    case kTfLiteBuiltinMaxPool2d:
      return LowerPool(*this, node);
    case kTfLiteBuiltinMean:
    case kTfLiteBuiltinSum:
      return LowerReduction(*this, node, kSum);
    case kTfLiteBuiltinReduceMax:
      return LowerReduction(*this, node, kLargest);
    case kTfLiteBuiltinReduceMin:
      return LowerReduction(*this, node, kSmallest);
    case kTfLiteBuiltinSoftmax:
      return LowerSoftmax(*this, node);
    case kTfLiteBuiltinResizeBilinear:
      return LowerResizeBilinear(*this, node);
    case kTfLiteBuiltinResizeNearestNeighbor:
      return LowerResizeNearest(*this, node);
    case kTfLiteBuiltinExpandDims:
    case kTfLiteBuiltinReshape:
    case kTfLiteBuiltinSqueeze:
      return LowerReshape(*this, node);
    case kTfLiteBuiltinTranspose:
      return LowerTranspose(*this, node);
    case kTfLiteBuiltinSlice:
    case kTfLiteBuiltinStridedSlice:
      return LowerSlice(*this, node);
    case kTfLiteBuiltinSplit:
    case kTfLiteBuiltinSplitV:
    case kTfLiteBuiltinUnpack:
      return LowerSplit(*this, node);
    case kTfLiteBuiltinConcatenation:
    case kTfLiteBuiltinPack:
      return LowerJoin(*this, node);
    case kTfLiteBuiltinPad:
    case kTfLiteBuiltinPadv2:
      return LowerPad(*this, node);
    case kTfLiteBuiltinDepthToSpace:
    case kTfLiteBuiltinSpaceToDepth:
      return LowerBlockShuffle(*this, node);
    case kTfLiteBuiltinBroadcastTo:
    case kTfLiteBuiltinTile:
      return LowerRepeat(*this, node);
    case kTfLiteBuiltinReadVariable:
      return LowerRead(*this, node);
    case kTfLiteBuiltinAssignVariable:
      return LowerAssign(*this, node);
    case kTfLiteBuiltinTransposeConv:
      return LowerTransposedConvolution(*this, node);
    default:
      // The only custom operator that is taken is MediaPipe's transposed convolution.
      if constexpr (kFloatModels) LowerTransposedConvolution(*this, node);
  }
}

}  // namespace tflite::forge::delegate
