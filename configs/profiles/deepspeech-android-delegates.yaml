format: 1
extends: deepspeech-android-arm64
description: libdeepspeech for arm64-v8a, with all that DS_TFLITE_DELEGATE can choose
delegates: [gpu, nnapi, hexagon]
proven: rendered
