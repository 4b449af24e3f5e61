format: 1
description: The C API
label: //{lite}/c:libtensorflowlite_c.so
role: tflite-c
headers: ["{lite}/c/c_api.h", "{lite}/c/c_api_experimental.h", "{lite}/c/common.h"]
exports: [TfLiteInterpreterCreate, TfLiteInterpreterInvoke, TfLiteModelCreateFromFile, TfLiteVersion]
needs: [forge_runner]
