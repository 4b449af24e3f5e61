format: 1
extends: rpi3
description: Raspberry Pi 3, 32-bit, NEON, ruy for matrix-vector products
features: {ruy: true, ruy_gemv: true}
proven: run
