format: 1
description: Raspberry Pi Zero and 1, ARMv6, for Raspberry Pi OS 10 and later
arch: armv6
board: rpi-zero
system: raspios-buster
source: tflite-2.14
products: [benchmark_model, libtensorflowlite_c]
delegates: [xnnpack]
features: {ruy: false}
proven: run
