format: 1
extends: rpi3-ruy
description: A wheel for 32-bit Raspberry Pi OS 13
products: [tflite_runtime]
proven: run
