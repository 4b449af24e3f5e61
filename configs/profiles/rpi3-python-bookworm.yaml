format: 1
extends: rpi3-ruy-bookworm
description: A wheel for 32-bit Raspberry Pi OS 12 and later
products: [tflite_runtime]
proven: run
