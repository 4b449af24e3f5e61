format: 1
extends: deepspeech-android-arm
description: libdeepspeech for Android 5 and later, arm64-v8a
arch: aarch64
proven: rendered
