format: 1
extends: rpi3-ruy-bullseye
description: A wheel for 32-bit Raspberry Pi OS 11 and later
products: [tflite_runtime]
proven: run
