#include "forge/delegate/support.h"

#include <cmath>
#include <cstring>
#include <set>
#include <utility>

#include "forge/fixes/operands.h"
#include "tensorflow/lite/core/subgraph.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

namespace tflite::forge::delegate {
namespace {

// A letter for each input. Trailing capitals may be left out.
//   a  activations: float, or quantized with one scale
//   k  a constant of those types
//   w  constant weights
//   b  a constant bias
//   p  constant integers
//   s  integers that give the shape of the result
//   r  a resource variable
//   *  the letter before, any number of times
// Null for an operator that is never taken.
const char* InputsOf(int code) {
  switch (code) {
    case kTfLiteBuiltinAbs:
    case kTfLiteBuiltinAveragePool2d:
    case kTfLiteBuiltinCeil:
    case kTfLiteBuiltinDepthToSpace:
    case kTfLiteBuiltinDequantize:
    case kTfLiteBuiltinElu:
    case kTfLiteBuiltinExp:
    case kTfLiteBuiltinFloor:
    case kTfLiteBuiltinGelu:
    case kTfLiteBuiltinHardSwish:
    case kTfLiteBuiltinLeakyRelu:
    case kTfLiteBuiltinLog:
    case kTfLiteBuiltinLogistic:
    case kTfLiteBuiltinMaxPool2d:
    case kTfLiteBuiltinNeg:
    case kTfLiteBuiltinQuantize:
    case kTfLiteBuiltinRelu:
    case kTfLiteBuiltinRelu0To1:
    case kTfLiteBuiltinRelu6:
    case kTfLiteBuiltinReluN1To1:
    case kTfLiteBuiltinRound:
    case kTfLiteBuiltinRsqrt:
    case kTfLiteBuiltinSoftmax:
    case kTfLiteBuiltinSpaceToDepth:
    case kTfLiteBuiltinSqrt:
    case kTfLiteBuiltinSquare:
    case kTfLiteBuiltinSqueeze:
    case kTfLiteBuiltinTanh:
    case kTfLiteBuiltinUnpack:
      return "a";
    case kTfLiteBuiltinAdd:
    case kTfLiteBuiltinDiv:
    case kTfLiteBuiltinMaximum:
    case kTfLiteBuiltinMinimum:
    case kTfLiteBuiltinMul:
    case kTfLiteBuiltinPrelu:
    case kTfLiteBuiltinSquaredDifference:
    case kTfLiteBuiltinSub:
      return "aa";
    case kTfLiteBuiltinConcatenation:
    case kTfLiteBuiltinPack:
      return "a*";
    case kTfLiteBuiltinBroadcastTo:
    case kTfLiteBuiltinExpandDims:
    case kTfLiteBuiltinMean:
    case kTfLiteBuiltinPad:
    case kTfLiteBuiltinReduceMax:
    case kTfLiteBuiltinReduceMin:
    case kTfLiteBuiltinSum:
    case kTfLiteBuiltinTile:
    case kTfLiteBuiltinTranspose:
      return "ap";
    case kTfLiteBuiltinPadv2:
      return "apK";
    case kTfLiteBuiltinSlice:
    case kTfLiteBuiltinSplitV:
      return "app";
    case kTfLiteBuiltinStridedSlice:
      return "appp";
    case kTfLiteBuiltinSplit:
      return "pa";
    case kTfLiteBuiltinReshape:
      return "aS";
    case kTfLiteBuiltinResizeBilinear:
    case kTfLiteBuiltinResizeNearestNeighbor:
      return "as";
    case kTfLiteBuiltinBatchMatmul:
      return "aw";
    case kTfLiteBuiltinConv2d:
    case kTfLiteBuiltinDepthwiseConv2d:
    case kTfLiteBuiltinFullyConnected:
      return "awB";
    case kTfLiteBuiltinTransposeConv:
      return "swaB";
    case kTfLiteBuiltinReadVariable:
      return "r";
    case kTfLiteBuiltinAssignVariable:
      return "ra";
    default:
      return nullptr;
  }
}

template <typename Options>
bool OnlyClamps(const TfLiteNode& node) {
  const auto* options = static_cast<const Options*>(node.builtin_data);
  return options && options->activation <= kTfLiteActRelu6;
}

bool HasKnownOptions(int code, const TfLiteNode& node) {
  const void* options = node.builtin_data;
  switch (code) {
    case kTfLiteBuiltinAdd:
    case kTfLiteBuiltinDiv:
    case kTfLiteBuiltinMul:
    case kTfLiteBuiltinSub:
      // Their options all start with the activation.
      return OnlyClamps<TfLiteMulParams>(node);
    case kTfLiteBuiltinAveragePool2d:
    case kTfLiteBuiltinMaxPool2d: {
      const auto* pool = static_cast<const TfLitePoolParams*>(options);
      return OnlyClamps<TfLitePoolParams>(node) && pool->filter_height > 0 &&
             pool->filter_width > 0;
    }
    case kTfLiteBuiltinConv2d:
      return OnlyClamps<TfLiteConvParams>(node);
    case kTfLiteBuiltinDepthwiseConv2d:
      return OnlyClamps<TfLiteDepthwiseConvParams>(node);
    case kTfLiteBuiltinTransposeConv: {
      const auto* it = static_cast<const TfLiteTransposeConvParams*>(options);
      return OnlyClamps<TfLiteTransposeConvParams>(node) && it->stride_height > 0 &&
             it->stride_width > 0;
    }
    case kTfLiteBuiltinFullyConnected:
      return OnlyClamps<TfLiteFullyConnectedParams>(node) &&
             !static_cast<const TfLiteFullyConnectedParams*>(options)->weights_format;
    case kTfLiteBuiltinSoftmax:
      return options && static_cast<const TfLiteSoftmaxParams*>(options)->beta > 0;
    case kTfLiteBuiltinStridedSlice: {
      const auto* slice = static_cast<const TfLiteStridedSliceParams*>(options);
      return slice && !slice->ellipsis_mask && !slice->new_axis_mask && !slice->offset;
    }
    default:
      return true;
  }
}

// Its options are a padding and two strides.
bool IsMediaPipeConvolution(const TfLiteNode& node, const TfLiteRegistration& registration) {
  const char* name = registration.custom_name;
  int32_t options[3];
  if (!kFloatModels || !name || std::strcmp(name, "Convolution2DTransposeBias") ||
      node.custom_initial_data_size < int(sizeof options)) {
    return false;
  }
  std::memcpy(options, node.custom_initial_data, sizeof options);
  return options[1] > 0 && options[2] > 0;
}

class Chooser {
 public:
  Chooser(Setting& setting, uint32_t flags) : setting_(setting), flags_(flags) {}

  // Notes a node that needs no step, because those that read its result can do without it.
  bool Folds(TfLiteNode& node, const TfLiteRegistration& registration) {
    const int code = KernelCode(registration);
    if (node.outputs->size != 1) return false;
    const int result = node.outputs->data[0];
    if (code == kTfLiteBuiltinVarHandle) {
      // Only its kernel knows the number, and writes it to the result.
      int id;
      void* const data = std::exchange(setting_.context->tensors[result].data.data, &id);
      if (registration.invoke(setting_.context, &node) == kTfLiteOk)
        setting_.resources[result] = id;
      setting_.context->tensors[result].data.data = data;
      return setting_.resources.count(result);
    }
    if (node.inputs->size != 1 || node.inputs->data[0] < 0 || !IsRunnable(node, code)) return false;
    const int source = node.inputs->data[0];
    const bool unpacks =
        code == (Tensor(source).sparsity ? kTfLiteBuiltinDensify : kTfLiteBuiltinDequantize);
    if (!unpacks || !IsConstant(source)) return false;
    if (code == kTfLiteBuiltinDequantize && Tensor(result).type != kTfLiteFloat32) return false;
    setting_.packed_in[result] = source;
    return true;
  }

  bool Takes(const TfLiteNode& node, const TfLiteRegistration& registration) const {
    const int code = KernelCode(registration);
    const bool is_custom =
        code == kTfLiteBuiltinCustom && IsMediaPipeConvolution(node, registration);
    const char* letters = is_custom ? "awb" : InputsOf(code);
    if (!letters || !IsRunnable(node, code) || !HasKnownOptions(code, node)) return false;
    const bool splits =
        code == kTfLiteBuiltinSplit || code == kTfLiteBuiltinSplitV || code == kTfLiteBuiltinUnpack;
    if (!splits && node.outputs->size != (code != kTfLiteBuiltinAssignVariable)) return false;
    for (int at = 0; at < node.outputs->size; ++at) {
      if (node.outputs->data[at] < 0 || !IsActivation(node.outputs->data[at])) return false;
    }
    // The shape of a variable with no axes is known only when it is read.
    if (code == kTfLiteBuiltinReadVariable && !Tensor(node.outputs->data[0]).dims->size)
      return false;
    const bool is_product =
        code == kTfLiteBuiltinBatchMatmul || code == kTfLiteBuiltinFullyConnected;
    if (is_product && HasComputedOperands(node, code)) return true;
    if (letters[1] != '*' && node.inputs->size > int(std::strlen(letters))) return false;
    for (int at = 0; letters[1] == '*' ? at < node.inputs->size : letters[at]; ++at) {
      const char letter = letters[letters[1] == '*' ? 0 : at];
      const int input = at < node.inputs->size ? node.inputs->data[at] : -1;
      if (input < 0 ? letter > 'Z' : !Fits(letter | 32, input)) return false;
    }
    const char* weights = std::strchr(letters, 'w');
    return !weights || WeightsSuit(node, code, std::strchr(letters, 'a') - letters);
  }

 private:
  const TfLiteTensor& Tensor(int index) const { return setting_.context->tensors[index]; }

  bool IsConstant(int index) const {
    return Tensor(index).allocation_type == kTfLiteMmapRo || setting_.packed_in.count(index);
  }

  // Any other node is left to be refused by name.
  bool IsRunnable(const TfLiteNode& node, int code) const {
    const Route route = RouteOf(*setting_.context, node, code);
    return route == Route::kInFloat ||
           (route == Route::kOwnKernel && ScalesFit(*setting_.context, node, code));
  }

  bool IsActivation(int index) const {
    const TfLiteTensor& tensor = Tensor(index);
    if (tensor.sparsity) return false;
    if (tensor.type == kTfLiteFloat32) return true;
    const uint32_t flag = tensor.type == kTfLiteUInt8 ? TFLITE_XNNPACK_DELEGATE_FLAG_QU8
                                                      : TFLITE_XNNPACK_DELEGATE_FLAG_QS8;
    const bool is_byte = tensor.type == kTfLiteInt8 || tensor.type == kTfLiteUInt8;
    const int from_lowest = tensor.params.zero_point + (tensor.type == kTfLiteInt8 ? 128 : 0);
    return (is_byte ? from_lowest >= 0 && from_lowest < 256 : tensor.type == kTfLiteInt16) &&
           flags_ & flag && ScaleCount(tensor) == 1 && std::isnormal(tensor.params.scale) &&
           tensor.params.scale > 0;
  }

  bool Fits(char letter, int index) const {
    const TfLiteTensor& tensor = Tensor(index);
    const bool is_integer = tensor.type == kTfLiteInt32 || tensor.type == kTfLiteInt64;
    if (letter == 'a') return IsActivation(index);
    if (letter == 'r') return setting_.resources.count(index);
    if (letter == 's') return is_integer;
    if (letter == 'p') return is_integer && IsConstant(index);
    if (!IsConstant(index) || tensor.sparsity) return false;
    if (letter == 'k') return IsActivation(index);
    if (tensor.type == kTfLiteFloat32) return true;
    return letter == 'b' ? is_integer : AffineOf(tensor) || BlocksOf(tensor);
  }

  // A product whose right-hand side or bias is not constant. A dense layer must then be in float.
  bool HasComputedOperands(const TfLiteNode& node, int code) const {
    bool is_computed = false;
    for (int at = 0; at < node.inputs->size; ++at) {
      const int input = node.inputs->data[at];
      if (input < 0 && at == 2) continue;
      if (input < 0 || !IsActivation(input)) return false;
      if (code == kTfLiteBuiltinFullyConnected && Tensor(input).type != kTfLiteFloat32)
        return false;
      is_computed |= at && !IsConstant(input);
    }
    return is_computed;
  }

  bool WeightsSuit(const TfLiteNode& node, int code, int activations) const {
    const TfLiteTensor &weights = Tensor(node.inputs->data[1]),
                       &in = Tensor(node.inputs->data[activations]);
    const int rank = code == kTfLiteBuiltinFullyConnected ? 2 : 4;
    if (code != kTfLiteBuiltinBatchMatmul && weights.dims->size != rank) return false;
    // Old converters stored the signed weights of a hybrid layer as uint8.
    if ((weights.type == kTfLiteUInt8) != (in.type == kTfLiteUInt8)) return false;
    const int bias =
        node.inputs->size > activations / 2 + 2 ? node.inputs->data[activations / 2 + 2] : -1;
    if (bias >= 0 && (Tensor(bias).type == kTfLiteFloat32) != (in.type == kTfLiteFloat32))
      return false;
    // An integer bias needs one scale for each channel.
    const int axis = code == kTfLiteBuiltinDepthwiseConv2d ? 3 : 0;
    return bias < 0 || in.type == kTfLiteFloat32 ||
           !Weights(setting_.context->tensors, weights, weights).ChannelScales(axis).empty();
  }

  Setting& setting_;
  const uint32_t flags_;
};

}  // namespace

int ShapeTensor(const TfLiteNode& node, const TfLiteRegistration& registration) {
  const char* letters = InputsOf(registration.builtin_code);
  const char* found = letters ? std::strpbrk(letters, "sS") : nullptr;
  return found && found - letters < node.inputs->size ? node.inputs->data[found - letters] : -1;
}

std::vector<int> ChooseNodes(Setting& setting, uint32_t flags) {
  Subgraph& subgraph = *static_cast<Subgraph*>(setting.context->impl_);
  Chooser chooser(setting, flags);
  const std::vector<int>& order = subgraph.execution_plan();
  std::vector<char> folds(order.size());
  std::vector<int> taken;
  const auto node_at = [&](size_t at) -> auto& {
    return *const_cast<std::pair<TfLiteNode, TfLiteRegistration>*>(
        subgraph.node_and_registration(order[at]));
  };
  for (size_t at = 0; at < order.size(); ++at)
    folds[at] = chooser.Folds(node_at(at).first, node_at(at).second);
  // A folded node must still run if the caller or another kernel reads its result.
  std::set<int> needed(subgraph.outputs().begin(), subgraph.outputs().end());
  for (size_t at = order.size(); at--;) {
    const auto& [node, registration] = node_at(at);
    if (folds[at] ? !needed.count(node.outputs->data[0]) : chooser.Takes(node, registration)) {
      taken.push_back(order[at]);
    } else {
      needed.insert(node.inputs->data, node.inputs->data + node.inputs->size);
    }
  }
  return {taken.rbegin(), taken.rend()};
}

}  // namespace tflite::forge::delegate
