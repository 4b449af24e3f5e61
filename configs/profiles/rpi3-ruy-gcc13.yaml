format: 1
extends: rpi3-ruy
description: rpi3-ruy, compiled by GCC 13
toolchain: debian-gcc13
proven: run
