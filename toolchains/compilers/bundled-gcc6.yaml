format: 1
description: The GCC 6.5.0 for Raspberry Pi that TensorFlow bundles, whose runtime is ARMv6 code
kind: tree
family: gcc
version: 6.5.0
arches:
  armv6:
    cpu: armeabi
    glibc: "2.24"
    bazel_flags:
      - --crosstool_top=@local_config_arm_compiler//:toolchain
      - --host_crosstool_top=@bazel_tools//tools/cpp:toolchain
      - --cpu=armeabi
    downloads: &archives
      - - url: https://github.com/rvagg/rpi-newer-crosstools/archive/eb68350c5c8ec1663b7fe52c742ac4271e3217c5.tar.gz
          sha256: &gcc b9e7d50ffd9996ed18900d041d362c99473b382c0ae049b2fce3290632d2656f
        - url: https://storage.googleapis.com/mirror.tensorflow.org/github.com/rvagg/rpi-newer-crosstools/archive/eb68350c5c8ec1663b7fe52c742ac4271e3217c5.tar.gz
          sha256: *gcc
  armv7:
    cpu: armeabi
    glibc: "2.24"
    bazel_flags:
      - --crosstool_top=@local_config_arm_compiler//:toolchain
      - --host_crosstool_top=@bazel_tools//tools/cpp:toolchain
      - --cpu=armeabi
      # TFLite's BUILD files do not know that this --cpu has NEON.
      - --define=raspberry_pi_with_neon=true
    downloads: *archives
