format: 1
extends: [_deepspeech, _bundled-rpi3]
description: libdeepspeech for Raspberry Pi 3, 32-bit, with TensorFlow's bundled GCC 6.5.0
proven: rendered
