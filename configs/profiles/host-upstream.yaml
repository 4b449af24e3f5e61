format: 1
description: x86-64 Linux, with TensorFlow 2.14's own WORKSPACE
arch: x86_64
board: host
system: debian-bookworm
source: tflite-2.14-upstream
toolchain: host-gcc12
products: [benchmark_model, libtensorflowlite_c]
delegates: [xnnpack]
proven: rendered
