format: 1
extends: host
description: A wheel for x86-64 Linux
products: [tflite_runtime]
proven: run
