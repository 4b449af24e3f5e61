format: 1
description: Android 8 and later, armeabi-v7a, with XNNPACK, GPU and NNAPI
arch: armv7
board: android
system: android-26
source: tflite-2.14-upstream
toolchain: ndk-r21e
products: [benchmark_model, libtensorflowlite_c]
delegates: [xnnpack, gpu, nnapi]
proven: rendered
