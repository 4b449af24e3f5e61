format: 1
extends: rpi4-arm64
description: rpi4-arm64 for Raspberry Pi OS 12
system: raspios-bookworm
proven: run
