format: 1
description: Raspberry Pi 3, 32-bit, NEON, with TFLite's own matrix kernels
arch: armv7
board: rpi3
system: raspios-trixie
source: tflite-2.14
products: [benchmark_model, libtensorflowlite_c]
delegates: [xnnpack]
features: {ruy: false}
proven: run
