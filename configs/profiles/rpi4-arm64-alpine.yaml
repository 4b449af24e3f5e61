format: 1
extends: rpi4-arm64
description: rpi4-arm64 for Alpine and other systems with musl
system: alpine
proven: run
