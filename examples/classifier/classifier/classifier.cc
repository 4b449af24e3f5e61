#include "classifier/classifier.h"

#include <algorithm>
#include <memory>

#include "tensorflow/lite/c/c_api.h"

int classify(const char* model_path, const float* values, size_t count) {
  std::unique_ptr<TfLiteModel, decltype(&TfLiteModelDelete)> model(
      TfLiteModelCreateFromFile(model_path), TfLiteModelDelete);
  if (!model) return -1;
  std::unique_ptr<TfLiteInterpreter, decltype(&TfLiteInterpreterDelete)> interpreter(
      TfLiteInterpreterCreate(model.get(), nullptr), TfLiteInterpreterDelete);
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter.get()) != kTfLiteOk) return -1;

  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter.get(), 0);
  if (TfLiteTensorCopyFromBuffer(input, values, count * sizeof(float)) != kTfLiteOk) return -1;
  if (TfLiteInterpreterInvoke(interpreter.get()) != kTfLiteOk) return -1;

  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter.get(), 0);
  if (TfLiteTensorType(output) != kTfLiteFloat32) return -1;
  const auto* scores = static_cast<const float*>(TfLiteTensorData(output));
  const size_t classes = TfLiteTensorByteSize(output) / sizeof(float);
  return static_cast<int>(std::max_element(scores, scores + classes) - scores);
}
