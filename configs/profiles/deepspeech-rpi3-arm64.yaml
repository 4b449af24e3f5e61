format: 1
extends: deepspeech-rpi3-linaro
description: libdeepspeech for Raspberry Pi 3 and other 64-bit boards, with Linaro's GCC 7.2.1
arch: aarch64
proven: rendered
