format: 1
description: OpenCL, and on Android OpenGL ES too
systems: [linux, android]
flags:
  linux: [--copt=-DCL_DELEGATE_NO_GL, --copt=-DEGL_NO_X11]
products: [libtensorflowlite_gpu_delegate]
trees: [opencl_headers]
