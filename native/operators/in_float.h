// Runs a node that has no kernel for its types: dequantizes, computes in float32, and quantizes.
#ifndef FORGE_OPERATORS_IN_FLOAT_H_
#define FORGE_OPERATORS_IN_FLOAT_H_

#include "tensorflow/lite/core/c/common.h"

namespace tflite::forge {

// Wraps the kernel of a node that was just initialized. `kernel` is the node's own copy.
void WrapInFloat(TfLiteNode* node, TfLiteRegistration* kernel);

}  // namespace tflite::forge

#endif  // FORGE_OPERATORS_IN_FLOAT_H_
