format: 1
description: OpenCL, and on Android OpenGL ES too
systems: [linux, android]
flags:
  linux: [--copt=-DCL_DELEGATE_NO_GL, --copt=-DEGL_NO_X11]
products: [libtensorflowlite_gpu_delegate]
trees: [opencl_headers]
use:
  library: "*gpu_delegate*"
  speech: true
  precisions: [fp32, fp16]
  own_precision: fp16
  symbols:
    create: TfLiteGpuDelegateV2Create
    delete: TfLiteGpuDelegateV2Delete
    defaults: TfLiteGpuDelegateOptionsV2Default
    fields:
      # Whether precision may be lost, and the first priority: precision or latency.
      - {word: 0, value: 0, precision: fp32}
      - {word: 2, value: 1, precision: fp32}
      - {word: 0, value: 1, precision: fp16}
      - {word: 2, value: 2, precision: fp16}
  c_lines:
    fp32:
      - TfLiteGpuDelegateOptionsV2 settings = TfLiteGpuDelegateOptionsV2Default();
      - settings.is_precision_loss_allowed = 0;
      - TfLiteDelegate* delegate = TfLiteGpuDelegateV2Create(&settings);
    fp16:
      - TfLiteGpuDelegateOptionsV2 settings = TfLiteGpuDelegateOptionsV2Default();
      - settings.is_precision_loss_allowed = 1;
      - settings.inference_priority1 = TFLITE_GPU_INFERENCE_PRIORITY_MIN_LATENCY;
      - TfLiteDelegate* delegate = TfLiteGpuDelegateV2Create(&settings);
  benchmark_flags:
    any: {use_gpu: true}
    fp32: {gpu_precision_loss_allowed: false}
    fp16: {gpu_precision_loss_allowed: true}
signs:
  in_binary: [TfLiteGpuDelegateV2, TfLiteGpuDelegate, TfLiteGpuDelegate_New]
  log_counts:
    - '(?P<nodes>\d+) operations will run on the GPU, and the remaining (?P<rest>\d+)'
    - 'No (?P<nodes>)operations will run on the GPU, and all (?P<rest>\d+)'
    - 'Created (?P<kernels>\d+) GPU delegate kernels'
  log_refusals: (Next|Following) operations are not supported by GPU delegate
  log_no_driver:
    Can not open OpenCL library: the device has no OpenCL GPU, since it lacks libOpenCL.so
    No supported OpenCL platform|clGetPlatformIDs returned|No GPU on current platform:
      the device has no OpenCL GPU, since no driver offers one
