#include "forge/delegate/partition.h"

#include <utility>

#include "forge/delegate/support.h"
#include "tensorflow/lite/core/subgraph.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite::forge::delegate {
namespace {

std::vector<int> ListOf(const TfLiteIntArray* array) {
  return {array->data, array->data + array->size};
}

Subgraph& SubgraphOf(const Setting& setting) {
  return *static_cast<Subgraph*>(setting.context->impl_);
}

bool IsFolded(const Setting& setting, int tensor) {
  return setting.packed_in.count(tensor) || setting.resources.count(tensor);
}

bool IsFolded(const Setting& setting, const TfLiteNode& node) {
  return node.outputs->size == 1 && IsFolded(setting, node.outputs->data[0]);
}

}  // namespace

Partition::Partition(std::shared_ptr<const Setting> setting, Workspace& workspace,
                     pthreadpool_t pool, const TfLiteDelegateParams& parameters)
    : setting_(std::move(setting)),
      workspace_(workspace),
      pool_(pool),
      nodes_(ListOf(parameters.nodes_to_replace)) {
  for (int tensor : ListOf(parameters.input_tensors)) {
    if (tensor >= 0 && Tensor(tensor).allocation_type != kTfLiteMmapRo &&
        !IsFolded(*setting_, tensor))
      inputs_.push_back(tensor);
  }
  for (int tensor : ListOf(parameters.output_tensors)) {
    if (!IsFolded(*setting_, tensor)) outputs_.push_back(tensor);
  }
  for (int index : nodes_) {
    const auto& [node, registration] = *SubgraphOf(*setting_).node_and_registration(index);
    const int tensor = ShapeTensor(node, registration);
    if (tensor >= 0 && Tensor(tensor).allocation_type != kTfLiteMmapRo)
      computed_shapes_.push_back(tensor);
  }
}

TfLiteStatus Partition::Fail(const char* reason) const {
  TF_LITE_KERNEL_LOG(setting_->context, "The XNNPACK delegate cannot go on: %s.", reason);
  return kTfLiteError;
}

std::string Partition::Shapes() const {
  Key key;
  for (int input : inputs_) {
    const TfLiteTensor& tensor = Tensor(input);
    key.Add(&tensor.dims->size, 1).Add(tensor.dims->data, tensor.dims->size);
    // A node's own kernel may compute its result from such an input in advance.
    const bool is_known = tensor.allocation_type == kTfLitePersistentRo ||
                          std::count(computed_shapes_.begin(), computed_shapes_.end(), input);
    if (is_known && tensor.data.raw) key.Add(tensor.data.raw, tensor.bytes);
  }
  // Control flow may resize or free the outputs.
  for (int output : outputs_) {
    const TfLiteTensor& tensor = Tensor(output);
    key.Add(tensor.dims->data, tensor.dims->size)
        .Add({tensor.bytes, tensor.allocation_type == kTfLiteDynamic && !tensor.data.raw});
  }
  return key.bytes();
}

TfLiteStatus Partition::PrepareNode(int index) {
  Subgraph& subgraph = SubgraphOf(*setting_);
  const auto& [node, registration] = *subgraph.node_and_registration(index);
  // A kernel puts off sizing its result if a shape is not a constant, and SLICE also if its input
  // may be resized. So these look fixed while it is prepared.
  const int shape = ShapeTensor(node, registration);
  const int sliced = registration.builtin_code == kTfLiteBuiltinSlice ? node.inputs->data[0] : -1;
  const auto allocation =
      shape < 0 ? kTfLiteMemNone : std::exchange(Tensor(shape).allocation_type, kTfLiteMmapRo);
  const TfLiteIntArray* signature =
      sliced < 0 ? nullptr : std::exchange(Tensor(sliced).dims_signature, nullptr);
  const TfLiteStatus status = subgraph.PrepareReplacedNode(index);
  if (shape >= 0) Tensor(shape).allocation_type = allocation;
  if (sliced >= 0) Tensor(sliced).dims_signature = signature;
  // Nothing is ever written to the result of a folded node, so it needs no memory.
  if (IsFolded(*setting_, node)) Tensor(node.outputs->data[0]).bytes = 0;
  return status;
}

TfLiteStatus Partition::Replan() {
  if (plan_ && Shapes() == planned_for_) return kTfLiteOk;
  const std::unique_ptr<Plan> holds_the_packed_weights = std::move(plan_);
  TfLiteContext* context = setting_->context;
  for (int output : outputs_) {
    if (plans_late_ && Tensor(output).allocation_type == kTfLiteDynamic)
      TfLiteTensorDataFree(&Tensor(output));
  }
  std::vector<Node> nodes;
  for (int index : nodes_) {
    TF_LITE_ENSURE_STATUS(PrepareNode(index));
    const auto& [node, registration] = *SubgraphOf(*setting_).node_and_registration(index);
    if (IsFolded(*setting_, node)) continue;
    const int code = registration.builtin_code;
    const bool is_custom = code == kTfLiteBuiltinCustom;
    const char* name =
        is_custom ? registration.custom_name : EnumNameBuiltinOperator(BuiltinOperator(code));
    nodes.push_back({code,
                     {name, index},
                     ListOf(node.inputs),
                     ListOf(node.outputs),
                     is_custom ? node.custom_initial_data : node.builtin_data});
  }
  auto plan = std::make_unique<Plan>(pool_);
  Lowering(*plan, *setting_).Lower(std::move(nodes), outputs_);
  if (plan->failure) return Fail(plan->failure);

  for (int output : outputs_) {
    TfLiteTensor& tensor = Tensor(output);
    // A result of constants and a computed shape is not itself constant.
    if (plans_late_ && tensor.allocation_type == kTfLitePersistentRo)
      tensor.allocation_type = kTfLiteDynamic;
    // A kernel may not resize a result whose shape it already has.
    if (tensor.allocation_type == kTfLiteDynamic && !tensor.data.raw) {
      TF_LITE_ENSURE_STATUS(
          context->ResizeTensor(context, &tensor, TfLiteIntArrayCopy(tensor.dims)));
    }
  }
  const size_t bytes = plan->Lay();
  if (!workspace_.memory || workspace_.bytes < bytes) {
    Memory larger = Allocate(bytes);
    if (!larger) return Fail("there is not enough memory for the tensors");
    workspace_ = {std::move(larger), bytes};
  }
  plan_ = std::move(plan);
  planned_for_ = Shapes();
  return kTfLiteOk;
}

TfLiteStatus Partition::Prepare() {
  plans_late_ = false;
  for (int shape : computed_shapes_) {
    // Its `bytes` cannot tell whether it is empty: control flow clears that for a subgraph's
    // inputs.
    const TfLiteIntArray& dims = *Tensor(shape).dims;
    plans_late_ |= Tensor(shape).allocation_type != kTfLitePersistentRo &&
                   !std::count(dims.data, dims.data + dims.size, 0);
  }
  if (!plans_late_) return Replan();
  for (int output : outputs_) {
    TfLiteTensor& tensor = Tensor(output);
    if (tensor.allocation_type == kTfLiteArenaRw)
      tensor.allocation_type = kTfLiteDynamic, tensor.data.raw = nullptr;
  }
  for (int index : nodes_) {
    const TfLiteNode& node = SubgraphOf(*setting_).node_and_registration(index)->first;
    if (IsFolded(*setting_, node)) TF_LITE_ENSURE_STATUS(PrepareNode(index));
  }
  return kTfLiteOk;
}

TfLiteStatus Partition::Invoke() {
  if (plans_late_) TF_LITE_ENSURE_STATUS(Replan());
  TF_LITE_ENSURE(setting_->context, plan_);
  plan_->Run(setting_->context, workspace_.memory.get());
  return plan_->failure ? Fail(std::exchange(plan_->failure, nullptr)) : kTfLiteOk;
}

}  // namespace tflite::forge::delegate
