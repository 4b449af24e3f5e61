// The kernel that runs one connected group of delegated nodes.
#ifndef FORGE_DELEGATE_PARTITION_H_
#define FORGE_DELEGATE_PARTITION_H_

#include <memory>
#include <vector>

#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {

// The temporaries of all a delegate's partitions, which never run at the same time.
struct Workspace {
  Memory memory;
  size_t bytes = 0;
};

class Partition {
 public:
  Partition(std::shared_ptr<const Setting> setting, Workspace& workspace, pthreadpool_t pool,
            const TfLiteDelegateParams& parameters);

  TfLiteStatus Prepare();
  TfLiteStatus Invoke();

 private:
  TfLiteTensor& Tensor(int index) const { return setting_->context->tensors[index]; }
  // Everything that a plan depends on, as bytes.
  std::string Shapes() const;
  // Has a node's own kernel check its shapes, and find those of its results.
  TfLiteStatus PrepareNode(int index);
  // Makes a new plan, unless the current one is for the same shapes.
  TfLiteStatus Replan();
  TfLiteStatus Fail(const char* reason) const;

  const std::shared_ptr<const Setting> setting_;
  Workspace& workspace_;
  const pthreadpool_t pool_;
  const std::vector<int> nodes_;
  std::vector<int> inputs_, outputs_;
  // The inputs that give a shape, and that other nodes compute.
  std::vector<int> computed_shapes_;
  // Whether one of those is known only once the model runs.
  bool plans_late_ = false;
  std::unique_ptr<Plan> plan_;
  std::string planned_for_;
};

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_PARTITION_H_
