format: 1
extends: rpi4-arm64
description: Raspberry Pi 5, 64-bit, ARMv8.2
board: rpi5
proven: run
