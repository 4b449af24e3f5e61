format: 1
description: Raspberry Pi 5, 64-bit, with TensorFlow 2.20
arch: aarch64
board: rpi5
system: raspios-bookworm
source: tflite-2.20
toolchain: arm-gcc11
products: [benchmark_model, libtensorflowlite_c]
delegates: [xnnpack]
proven: rendered
