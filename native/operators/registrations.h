// The operators that we add to TFLite's resolvers. Each is registered by name, as a custom one.
#ifndef FORGE_OPERATORS_REGISTRATIONS_H_
#define FORGE_OPERATORS_REGISTRATIONS_H_

#include "tensorflow/lite/core/c/common.h"

namespace tflite::forge {

const TfLiteRegistration* Composite();
const TfLiteRegistration* Convolution2DTransposeBias();
const TfLiteRegistration* MaxPoolingWithArgmax2D();
const TfLiteRegistration* MaxUnpooling2D();

}  // namespace tflite::forge

#endif  // FORGE_OPERATORS_REGISTRATIONS_H_
