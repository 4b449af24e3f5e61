format: 1
extends: rpi3-ruy
description: rpi3-ruy for Raspberry Pi OS 12
system: raspios-bookworm
proven: run
