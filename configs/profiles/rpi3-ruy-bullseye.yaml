format: 1
extends: rpi3-ruy
description: rpi3-ruy for Raspberry Pi OS 11
system: raspios-bullseye
proven: run
