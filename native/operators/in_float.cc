// The tensors look like float32 only while the kernel is called, so delegates see the model as it
// is. Nothing is dequantized before Invoke, and the float copies last for one node.
#include "forge/operators/in_float.h"

#include <cstdlib>
#include <vector>

#include "forge/fixes/real_values.h"
#include "forge/operators/activation.h"
#include "tensorflow/lite/builtin_ops.h"

namespace tflite::forge {
namespace {

struct Wrapped {
  TfLiteRegistration kernel;
  void* user_data;
  // Whether a constant has been dequantized since the last Prepare.
  bool is_unpacked = false;
};

TfLiteTensor& Input(TfLiteContext* context, const TfLiteNode* node, int at) {
  return context->tensors[node->inputs->data[at]];
}

TfLiteTensor& Output(TfLiteContext* context, const TfLiteNode* node) {
  return context->tensors[node->outputs->data[0]];
}

// The product of the sizes of the axes from `first` to before `end`.
size_t Count(const TfLiteTensor& tensor, int first = 0, int end = INT32_MAX) {
  size_t count = 1;
  for (end = std::min(end, tensor.dims->size); first < end; ++first) {
    count *= tensor.dims->data[first];
  }
  return count;
}

// Indices and masks are passed as they are.
bool IsEncoded(const TfLiteTensor& tensor) {
  if (tensor.type == kTfLiteFloat32 || tensor.type == kTfLiteBool) return false;
  return tensor.type == kTfLiteFloat16 || tensor.type == kTfLiteInt4 || tensor.type == kInt2 ||
         AffineOf(tensor) || BlocksOf(tensor);
}

bool IsWritable(const TfLiteTensor& tensor) {
  const TfLiteType type = tensor.type;
  return (type == kTfLiteFloat16 || type == kTfLiteInt4 || type == kTfLiteInt8 ||
          type == kTfLiteInt16) &&
         tensor.allocation_type != kTfLiteMmapRo &&
         (!AffineOf(tensor) || AffineOf(tensor)->scale->size == 1);
}

// Replaces tensors by float32 ones until it is destroyed.
class StandIns {
 public:
  StandIns(TfLiteContext* context, bool with_data) : context_(context), with_data_(with_data) {}
  ~StandIns() {
    for (Replaced& it : replaced_) {
      TfLiteTensor& tensor = context_->tensors[it.index];
      TfLiteIntArrayFree(tensor.dims);
      std::free(tensor.data.raw);
      tensor = it.original;
    }
  }

  TfLiteStatus Add(int index, bool is_output) {
    if (index < 0 || !IsEncoded(context_->tensors[index])) return kTfLiteOk;
    TfLiteTensor& tensor = context_->tensors[index];
    TF_LITE_ENSURE(context_, is_output ? IsWritable(tensor) : !tensor.sparsity);
    const size_t count = Count(tensor);
    float* values = nullptr;
    if (with_data_) {
      values = static_cast<float*>(std::calloc(count + 1, sizeof(float)));
      TF_LITE_ENSURE(context_, values);
      if (!is_output) ReadReals(context_->tensors, tensor, 0, count, values);
    }
    replaced_.push_back({index, is_output, tensor});
    // A kernel must not take it for a constant, which it would read in Prepare or cache.
    const bool is_resizable = with_data_ && is_output && tensor.allocation_type == kTfLiteDynamic;
    tensor.allocation_type = is_resizable ? kTfLiteDynamic : kTfLiteArenaRw;
    tensor.type = kTfLiteFloat32;
    tensor.quantization = {};
    tensor.params = {};
    tensor.dims = TfLiteIntArrayCopy(tensor.dims);
    tensor.data.f = values;
    tensor.bytes = count * sizeof(float);
    return kTfLiteOk;
  }

  // Gives the real outputs the shapes, and any values, that the kernel gave their stand-ins.
  TfLiteStatus Deliver() {
    for (Replaced& it : replaced_) {
      if (!it.is_output) continue;
      TfLiteTensor &real = context_->tensors[it.index], &result = it.original;
      std::swap(real, result);
      TfLiteStatus status = kTfLiteOk;
      if (!with_data_ && result.allocation_type == kTfLiteDynamic) {
        if (real.allocation_type != kTfLiteDynamic) real.data.raw = nullptr;
        real.allocation_type = kTfLiteDynamic;
      } else {
        status = context_->ResizeTensor(context_, &real, TfLiteIntArrayCopy(result.dims));
      }
      if (with_data_ && status == kTfLiteOk) WriteReals(result.data.f, Count(real), &real);
      std::swap(real, result);
      TF_LITE_ENSURE_STATUS(status);
    }
    return kTfLiteOk;
  }

 private:
  struct Replaced {
    int index;
    bool is_output;
    TfLiteTensor original;
  };
  TfLiteContext* const context_;
  const bool with_data_;
  std::vector<Replaced> replaced_;
};

// The weights of a dense layer or an embedding can be most of a model. These two kernels read them
// row by row, in place of the float kernels, which have checked the shapes.

TfLiteStatus InvokeDense(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor &weights = Input(context, node, 1), &output = Output(context, node);
  const bool has_bias = node->inputs->size > 2 && node->inputs->data[2] >= 0;
  const size_t units = Count(weights, 0, 1), depth = Count(weights, 1), results = Count(output);
  std::vector<float> row(depth);
  for (size_t unit = 0; unit < units; ++unit) {
    ReadReals(context->tensors, weights, unit * depth, depth, row.data());
    const float* x = Input(context, node, 0).data.f;
    for (size_t result = unit; result < results; result += units, x += depth) {
      // Four sums, so that each addition need not wait for the last.
      float sums[4] = {has_bias ? Input(context, node, 2).data.f[unit] : 0};
      size_t at = 0;
      for (; at + 4 <= depth; at += 4) {
        for (int lane = 0; lane < 4; ++lane) sums[lane] += x[at + lane] * row[at + lane];
      }
      for (; at < depth; ++at) sums[0] += x[at] * row[at];
      output.data.f[result] = sums[0] + sums[1] + sums[2] + sums[3];
    }
  }
  const auto* options = static_cast<TfLiteFullyConnectedParams*>(node->builtin_data);
  Activate(options->activation, output.data.f, results);
  return kTfLiteOk;
}

template <int kTableAt>
TfLiteStatus InvokeLookup(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor &table = Input(context, node, kTableAt),
                     &indices = Input(context, node, 1 - kTableAt);
  auto [axis, batch_axes] =
      kTableAt ? TfLiteGatherParams{} : *static_cast<TfLiteGatherParams*>(node->builtin_data);
  if (axis < 0) axis += table.dims->size;
  if (batch_axes < 0) batch_axes += indices.dims->size;
  const size_t width = Count(table, axis + 1), lookups = Count(indices, batch_axes);
  const size_t tables = Count(table, 0, axis), per_batch = Count(table, batch_axes, axis);
  const int rows = table.dims->data[axis];
  float* to = Output(context, node).data.f;
  for (size_t number = 0; number < tables; ++number) {
    for (size_t lookup = 0; lookup < lookups; ++lookup, to += width) {
      const size_t at = number / per_batch * lookups + lookup;
      const int64_t row = indices.type == kTfLiteInt64   ? indices.data.i64[at]
                          : indices.type == kTfLiteInt32 ? indices.data.i32[at]
                                                         : indices.data.i16[at];
      TF_LITE_ENSURE_MSG(context, row >= 0 && row < rows, "An index is outside the table.");
      ReadReals(context->tensors, table, (number * rows + row) * width, width, to);
    }
  }
  return kTfLiteOk;
}

// QUANTIZE and DEQUANTIZE have no float kernel: between real values, they are a copy.

TfLiteStatus PrepareCopy(TfLiteContext* context, TfLiteNode* node) {
  return context->ResizeTensor(context, &Output(context, node),
                               TfLiteIntArrayCopy(Input(context, node, 0).dims));
}

TfLiteStatus InvokeCopy(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor& input = Input(context, node, 0);
  ReadReals(context->tensors, input, 0, Count(input), Output(context, node).data.f);
  return kTfLiteOk;
}

// The input that one of the kernels above reads as it is stored, or -1.
int StoredInput(const TfLiteRegistration& kernel) {
  if (kernel.invoke == InvokeDense || kernel.invoke == InvokeLookup<1>) return 1;
  return kernel.invoke == InvokeCopy || kernel.invoke == InvokeLookup<0> ? 0 : -1;
}

TfLiteStatus Call(TfLiteContext* context, TfLiteNode* node, bool invokes) {
  auto* wrapped = static_cast<Wrapped*>(node->user_data);
  const TfLiteRegistration& kernel = wrapped->kernel;
  StandIns stand_ins(context, invokes);
  for (int at = 0; at < node->inputs->size; ++at) {
    if (invokes && at == StoredInput(kernel)) continue;
    TF_LITE_ENSURE_STATUS(stand_ins.Add(node->inputs->data[at], false));
  }
  for (int at = 0; at < node->outputs->size; ++at) {
    TF_LITE_ENSURE_STATUS(stand_ins.Add(node->outputs->data[at], true));
  }
  node->user_data = wrapped->user_data;
  const TfLiteStatus status = (invokes ? kernel.invoke : kernel.prepare)(context, node);
  node->user_data = wrapped;
  return status == kTfLiteOk ? stand_ins.Deliver() : status;
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  auto* wrapped = static_cast<Wrapped*>(node->user_data);
  const TfLiteRegistration& kernel = wrapped->kernel;
  TF_LITE_ENSURE(context, node->inputs->size && node->inputs->data[0] >= 0);
  TF_LITE_ENSURE(context, node->outputs->size && node->outputs->data[0] >= 0);
  wrapped->is_unpacked = false;
  // As in the stock kernel, constant weights are unpacked once and then kept.
  if (kernel.builtin_code == kTfLiteBuiltinDequantize &&
      Input(context, node, 0).allocation_type == kTfLiteMmapRo &&
      Output(context, node).allocation_type == kTfLiteArenaRw) {
    Output(context, node).allocation_type = kTfLiteArenaRwPersistent;
  }
  TF_LITE_ENSURE_STATUS(Call(context, node, false));
  if (kernel.invoke == InvokeDense) {
    const auto* options = static_cast<TfLiteFullyConnectedParams*>(node->builtin_data);
    TF_LITE_ENSURE(context, IsClamp(options->activation) && !options->weights_format);
    TF_LITE_ENSURE(context, Count(Input(context, node, 1), 1) > 0);
  }
  return kTfLiteOk;
}

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  auto* wrapped = static_cast<Wrapped*>(node->user_data);
  if (wrapped->is_unpacked) return kTfLiteOk;
  TF_LITE_ENSURE_STATUS(Call(context, node, true));
  wrapped->is_unpacked = wrapped->kernel.builtin_code == kTfLiteBuiltinDequantize &&
                         Input(context, node, 0).allocation_type == kTfLiteMmapRo &&
                         Output(context, node).allocation_type == kTfLiteArenaRwPersistent;
  return kTfLiteOk;
}

void Free(TfLiteContext* context, void* buffer) {
  auto* wrapped = static_cast<Wrapped*>(buffer);
  if (wrapped->kernel.free && wrapped->user_data) wrapped->kernel.free(context, wrapped->user_data);
  delete wrapped;
}

}  // namespace

void WrapInFloat(TfLiteNode* node, TfLiteRegistration* kernel) {
  // A program may register an operator without code, for a delegate to take.
  if (!kernel->prepare || !kernel->invoke) return;
  auto* wrapped = new Wrapped{*kernel, node->user_data};
  switch (kernel->builtin_code) {
    case kTfLiteBuiltinFullyConnected:
      wrapped->kernel.invoke = InvokeDense;
      break;
    case kTfLiteBuiltinGather:
      wrapped->kernel.invoke = InvokeLookup<0>;
      break;
    case kTfLiteBuiltinEmbeddingLookup:
      wrapped->kernel.invoke = InvokeLookup<1>;
      break;
    case kTfLiteBuiltinDequantize:
    case kTfLiteBuiltinQuantize:
      wrapped->kernel.prepare = PrepareCopy;
      wrapped->kernel.invoke = InvokeCopy;
  }
  node->user_data = wrapped;
  kernel->prepare = Prepare;
  kernel->invoke = Invoke;
  kernel->free = Free;
  kernel->inplace_operator = kTfLiteInplaceOpNone;
}

}  // namespace tflite::forge
