format: 1
extends: rpi4-arm64-bookworm
description: A wheel for 64-bit Raspberry Pi OS 12 and later
products: [tflite_runtime]
proven: run
