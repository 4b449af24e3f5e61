format: 1
extends: android-arm64
description: TensorFlow 2.16.1 for Android, where the GPU delegate got Add and Mul wrong
# https://github.com/tensorflow/tensorflow/issues/66740
source: tflite-2.16
toolchain: ndk-r25b
proven: rendered
