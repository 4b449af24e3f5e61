format: 1
description: iOS frameworks with the Core ML delegate. Its flags are for Bazel on a Mac
arch: aarch64
board: iphone
system: ios
source: tflite-2.14-upstream
toolchain: xcode
products: [ios_framework]
delegates: [xnnpack, coreml]
proven: rendered
