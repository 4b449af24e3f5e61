format: 1
extends: rpi4-arm64-alpine
description: A wheel for 64-bit Alpine, as in Home Assistant's containers
products: [tflite_runtime]
proven: run
