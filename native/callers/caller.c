/* A plain C caller. Usage: caller MODEL OUTPUTS INPUT... The files hold raw tensor data. */
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/lite/c/c_api.h"

static int fail(const char* what) {
  fprintf(stderr, "cannot %s\n", what);
  return 1;
}

int main(int argc, char** argv) {
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  TfLiteInterpreter* interpreter = model ? TfLiteInterpreterCreate(model, NULL) : NULL;
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter)) return fail("load the model");
  for (int at = 0; at + 3 < argc; ++at) {
    TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(interpreter, at);
    size_t size = TfLiteTensorByteSize(tensor);
    FILE* input = fopen(argv[at + 3], "rb");
    if (!input || fread(TfLiteTensorData(tensor), 1, size, input) != size)
      return fail("read an input");
    fclose(input);
  }
  if (TfLiteInterpreterInvoke(interpreter)) return fail("invoke");
  FILE* outputs = fopen(argv[2], "wb");
  if (!outputs) return fail("write the outputs");
  for (int at = 0; at < TfLiteInterpreterGetOutputTensorCount(interpreter); ++at) {
    const TfLiteTensor* tensor = TfLiteInterpreterGetOutputTensor(interpreter, at);
    fwrite(TfLiteTensorData(tensor), 1, TfLiteTensorByteSize(tensor), outputs);
  }
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return fclose(outputs) ? fail("write the outputs") : 0;
}
