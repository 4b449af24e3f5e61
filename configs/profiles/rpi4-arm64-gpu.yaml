format: 1
extends: rpi4-arm64
description: 64-bit ARM boards that have an OpenCL driver
delegates: [gpu]
proven: run
