// Reads and writes the interpreter's own resource variables, which other subgraphs and built-in
// kernels may use too.
#include <cstring>

#include "forge/delegate/lowering.h"
#include "tensorflow/lite/core/subgraph.h"
#include "tensorflow/lite/experimental/resource/resource_variable.h"

namespace tflite::forge::delegate {
namespace {

class Variable {
 public:
  Variable(const Lowering& lowering, int handle)
      : resources_(&static_cast<Subgraph*>(lowering.setting.context->impl_)->resources()),
        id_(lowering.setting.resources.at(handle)) {}

  // Null until something is assigned to it.
  const TfLiteTensor* Tensor() {
    if (!tensor_) {
      resource::ResourceVariable* variable = resource::GetResourceVariable(resources_, id_);
      tensor_ = variable ? variable->GetTensor() : nullptr;
    }
    return tensor_;
  }

  void Assign(const TfLiteTensor& value) {
    resource::CreateResourceVariableIfNotAvailable(resources_, id_);
    resource::GetResourceVariable(resources_, id_)->AssignFrom(&value);
  }

 private:
  resource::ResourceMap* resources_;
  int id_;
  const TfLiteTensor* tensor_ = nullptr;
};

}  // namespace

void LowerRead(Lowering& lowering, const Node& node) {
  const Value out = lowering.Result(node.outputs[0]);
  Plan& plan = lowering.plan;
  plan.Add({out.ref}, 1, 0,
           [&plan, variable = Variable(lowering, node.inputs[0]), to = out.ref, type = out.type,
            bytes = out.bytes()](size_t, size_t, size_t) mutable {
             const TfLiteTensor* value = variable.Tensor();
             if (value && value->type == type && value->bytes == bytes) {
               std::memcpy(to.As(), value->data.raw, bytes);
             } else {
               plan.failure =
                   "a variable is read that was not assigned a value of that type and size";
             }
           });
}

void LowerAssign(Lowering& lowering, const Node& node) {
  const Value in = lowering.Get(node.inputs[1]);
  lowering.plan.Add(
      {in.ref}, 1, 0,
      [variable = Variable(lowering, node.inputs[0]), from = in.ref, bytes = in.bytes(),
       context = lowering.setting.context, index = node.inputs[1]](size_t, size_t, size_t) mutable {
        const TfLiteTensor *old = variable.Tensor(), &described = context->tensors[index];
        if (old && old->type == described.type && TfLiteIntArrayEqual(old->dims, described.dims)) {
          if (bytes) std::memcpy(old->data.raw, from.As(), bytes);
          return;
        }
        TfLiteTensor value = described;
        value.data.raw = from.As(), value.bytes = bytes;
        variable.Assign(value);
      });
}

}  // namespace tflite::forge::delegate
