format: 1
extends: rpi4-arm64-bullseye
description: A wheel for 64-bit Raspberry Pi OS 11 and later
products: [tflite_runtime]
proven: run
