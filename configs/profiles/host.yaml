format: 1
description: x86-64 Linux
arch: x86_64
board: host
system: debian-trixie
source: tflite-2.14
products: [benchmark_model, libtensorflowlite_c]
delegates: [xnnpack]
proven: run
