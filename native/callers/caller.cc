// A plain C++ caller. Usage: caller MODEL OUTPUTS INPUT... The files hold raw tensor data.
#include <fstream>
#include <iostream>
#include <memory>

#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/kernels/register.h"
#include "tensorflow/lite/model.h"

static int Fail(const char* what) {
  std::cerr << "cannot " << what << "\n";
  return 1;
}

int main(int argc, char** argv) {
  const auto model = tflite::FlatBufferModel::BuildFromFile(argv[1]);
  const tflite::ops::builtin::BuiltinOpResolver resolver;
  std::unique_ptr<tflite::Interpreter> interpreter;
  if (!model || tflite::InterpreterBuilder(*model, resolver)(&interpreter) != kTfLiteOk ||
      interpreter->AllocateTensors() != kTfLiteOk) {
    return Fail("load the model");
  }
  for (int at = 0; at + 3 < argc; ++at) {
    TfLiteTensor* tensor = interpreter->input_tensor(at);
    std::ifstream input(argv[at + 3], std::ios::binary);
    if (!input.read(tensor->data.raw, tensor->bytes)) return Fail("read an input");
  }
  if (interpreter->Invoke() != kTfLiteOk) return Fail("invoke");
  std::ofstream outputs(argv[2], std::ios::binary);
  for (const int index : interpreter->outputs()) {
    outputs.write(interpreter->tensor(index)->data.raw, interpreter->tensor(index)->bytes);
  }
  return outputs.flush() ? 0 : Fail("write the outputs");
}
