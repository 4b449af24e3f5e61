format: 1
description: The GPU delegate, as a library of its own
label: //{lite}/delegates/gpu:libtensorflowlite_gpu_delegate.so
role: delegate
headers: ["{lite}/delegates/gpu/delegate.h"]
exports: [TfLiteGpuDelegateV2Create, TfLiteGpuDelegateV2Delete]
