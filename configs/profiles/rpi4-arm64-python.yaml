format: 1
extends: rpi4-arm64
description: A wheel for 64-bit Raspberry Pi OS 13
products: [tflite_runtime]
proven: run
