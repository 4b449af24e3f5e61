format: 1
extends: rpi3-ruy
description: rpi3-ruy, compiled by clang 19
toolchain: debian-clang19
proven: run
