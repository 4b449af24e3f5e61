format: 1
description: Raspberry Pi Zero and 1, true ARMv6 without NEON
arch: armv6
board: rpi-zero
system: raspios-buster
source: tflite-2.3
toolchain: bundled-gcc6
products: [benchmark_model, libtensorflowlite_c]
features: {ruy: false}
# With plain armv6, 64-bit atomics would be calls into libatomic.
copts: [-march=armv6zk, -pthread]
linkopts: [-lpthread]
proven: rendered
