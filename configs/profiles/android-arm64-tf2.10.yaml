format: 1
extends: android-arm64
description: TensorFlow 2.10.1 for Android 8.1, where OpenCL gave infinities on dense layers
# https://github.com/tensorflow/tensorflow/issues/59276
system: android-27
source: tflite-2.10
products: [libtensorflowlite]
proven: rendered
