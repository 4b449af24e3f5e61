format: 1
extends: rpi3-ruy
description: rpi3-ruy for Raspberry Pi OS 10
system: raspios-buster
proven: run
