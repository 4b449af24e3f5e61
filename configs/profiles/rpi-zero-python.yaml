format: 1
extends: rpi-zero
description: A wheel for the Pi Zero and 1, on Raspberry Pi OS 11 and later
# Buster's own Python is too old. The binaries load there all the same.
system: raspios-bullseye
products: [tflite_runtime]
proven: run
