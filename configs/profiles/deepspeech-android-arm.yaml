format: 1
extends: _deepspeech
description: libdeepspeech for Android 5 and later, armeabi-v7a
arch: armv7
board: android
system: android-21
toolchain: ndk-r18b
copts: [-D_GLIBCXX_USE_C99]
cxxopts: [-std=c++14]
proven: rendered
