format: 1
description: Raspberry Pi 4, 64-bit, with TensorFlow 2.14's own WORKSPACE and a sample external delegate
arch: aarch64
board: rpi4
system: raspios-bookworm
source: tflite-2.14-upstream
toolchain: arm-gcc11
products: [benchmark_model, libtensorflowlite_c, libtensorflowlite, dummy_external_delegate]
delegates: [xnnpack, external]
proven: rendered
