format: 1
extends: rpi5-tf2.20
description: Raspberry Pi 5, 64-bit, with LiteRT
source: litert-2.2
proven: rendered
