format: 1
extends: rpi3
description: Raspberry Pi 2, 32-bit, NEON
board: rpi2
proven: run
