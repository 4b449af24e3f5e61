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
    const int at = ShapeInput(registration.builtin_code);
    const int tensor = at >= 0 && at < node.inputs->size ? node.inputs->data[at] : -1;
    if (tensor >= 0 && Tensor(tensor).allocation_type != kTfLiteMmapRo)
      computed_shapes_.push_back(tensor);
  }
}

TfLiteStatus Partition::Fail(const char* reason) const {
  TF_LITE_KERNEL_LOG(setting_->context, "The XNNPACK delegate cannot go on: %s.", reason);
  return kTfLiteError;
}

TfLiteStatus Partition::Replan() {
  Key key;
  for (int input : inputs_) {
    const TfLiteTensor& tensor = Tensor(input);
    key.Add(&tensor.dims->size, 1).Add(tensor.dims->data, tensor.dims->size);
    // A node's own kernel may compute its result from such an input in advance.
    if (tensor.allocation_type == kTfLitePersistentRo && tensor.data.raw)
      key.Add(tensor.data.raw, tensor.bytes);
  }
  for (int shape : computed_shapes_) {
    if (Tensor(shape).data.raw) key.Add(Tensor(shape).data.raw, Tensor(shape).bytes);
  }
  // Control flow may have resized or freed the outputs since.
  const auto with_outputs = [&] {
    Key whole = key;
    for (int output : outputs_) {
      const TfLiteTensor& tensor = Tensor(output);
      whole.Add(tensor.dims->data, tensor.dims->size)
          .Add({tensor.bytes, tensor.allocation_type == kTfLiteDynamic && !tensor.data.raw});
    }
    return whole.bytes();
  };
  if (plan_ && with_outputs() == planned_for_) return kTfLiteOk;

  // The nodes' own kernels check the shapes and find those of the results. They read a shape only
  // from a constant.
  const std::unique_ptr<Plan> holds_the_packed_weights = std::move(plan_);
  std::map<int, TfLiteAllocationType> disguised;
  for (int shape : computed_shapes_)
    disguised.emplace(shape, std::exchange(Tensor(shape).allocation_type, kTfLiteMmapRo));
  Subgraph& subgraph = SubgraphOf(*setting_);
  TfLiteStatus status = kTfLiteOk;
  std::vector<Node> nodes;
  for (int index : nodes_) {
    if ((status = subgraph.PrepareReplacedNode(index)) != kTfLiteOk) break;
    const auto& [node, registration] = *subgraph.node_and_registration(index);
    const int code = registration.builtin_code;
    if (node.outputs->size == 1 && IsFolded(*setting_, node.outputs->data[0])) {
      // Nothing is ever written there, so it needs no memory.
      Tensor(node.outputs->data[0]).bytes = 0;
      continue;
    }
    const bool is_custom = code == kTfLiteBuiltinCustom;
    const char* name =
        is_custom ? registration.custom_name : EnumNameBuiltinOperator(BuiltinOperator(code));
    nodes.push_back({code,
                     {name, index},
                     ListOf(node.inputs),
                     ListOf(node.outputs),
                     is_custom ? node.custom_initial_data : node.builtin_data});
  }
  for (const auto& [shape, type] : disguised) Tensor(shape).allocation_type = type;
  TF_LITE_ENSURE_STATUS(status);

  for (int output : outputs_) {
    // A kernel may not resize a result whose shape it already has.
    TfLiteTensor& tensor = Tensor(output);
    if (tensor.allocation_type != kTfLiteDynamic || tensor.data.raw) continue;
    TF_LITE_ENSURE_STATUS(setting_->context->ResizeTensor(setting_->context, &tensor,
                                                          TfLiteIntArrayCopy(tensor.dims)));
  }

  auto plan = std::make_unique<Plan>(pool_);
  Lowering(*plan, *setting_).Lower(std::move(nodes), outputs_);
  if (plan->failure) return Fail(plan->failure);
  workspace_bytes_ = plan->Lay();
  if (!workspace_.memory || workspace_.bytes < workspace_bytes_) {
    Memory larger = Allocate(workspace_bytes_);
    if (!larger) return Fail("there is not enough memory for the tensors");
    workspace_ = {std::move(larger), workspace_bytes_};
  }
  plan_ = std::move(plan);
  planned_for_ = with_outputs();
  return kTfLiteOk;
}

TfLiteStatus Partition::Prepare() {
  plans_late_ = false;
  for (int shape : computed_shapes_) {
    plans_late_ |= Tensor(shape).allocation_type != kTfLitePersistentRo && Tensor(shape).bytes;
  }
  if (!plans_late_) return Replan();
  for (int output : outputs_) {
    TfLiteTensor& tensor = Tensor(output);
    if (tensor.allocation_type == kTfLiteArenaRw)
      tensor.allocation_type = kTfLiteDynamic, tensor.data.raw = nullptr;
  }
  for (int index : nodes_) {
    const TfLiteIntArray& results =
        *SubgraphOf(*setting_).node_and_registration(index)->first.outputs;
    if (results.size == 1 && IsFolded(*setting_, results.data[0])) {
      TF_LITE_ENSURE_STATUS(SubgraphOf(*setting_).PrepareReplacedNode(index));
      Tensor(results.data[0]).bytes = 0;
    }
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
