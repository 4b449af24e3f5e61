format: 1
description: Raspberry Pi Zero and 1, with TensorFlow 2.3 and its bundled compiler
arch: armv6
board: rpi-zero
system: raspios-buster
source: tflite-2.3
toolchain: bundled-gcc6
products: [benchmark_model, libtensorflowlite_c]
features: {ruy: false}
copts: [-pthread]
linkopts: [-lpthread]
proven: rendered
