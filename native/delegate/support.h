// Decides which nodes the delegate takes. That depends on types and on what is constant, but never
// on sizes, so a resized model stays delegated. models/inspect/own_delegate.py has the same rules.
#ifndef FORGE_DELEGATE_SUPPORT_H_
#define FORGE_DELEGATE_SUPPORT_H_

#include <vector>

#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {

// Returns the nodes to take, and fills in the setting's `packed_in` and `resources`. `flags` are
// the delegate's options.
std::vector<int> ChooseNodes(Setting& setting, uint32_t flags);

// The tensor that gives the shape of the node's result, and may be computed. -1 if there is none.
int ShapeTensor(const TfLiteNode& node, const TfLiteRegistration& registration);

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_SUPPORT_H_
