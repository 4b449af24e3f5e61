format: 1
extends: android-arm
description: Android 8 and later, arm64-v8a, 16 KB pages, with XNNPACK, GPU and NNAPI
arch: aarch64
proven: rendered
