format: 1
description: Raspberry Pi 4, 64-bit
arch: aarch64
board: rpi4
system: raspios-trixie
source: tflite-2.14
products: [benchmark_model, libtensorflowlite_c]
delegates: [xnnpack]
features: {ruy: true}
proven: run
