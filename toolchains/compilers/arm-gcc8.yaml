format: 1
description: Arm's GCC 8.3, behind TensorFlow's elinux configs
kind: tree
family: gcc
version: "8.3"
since: "2.3"
before: "2.12"
arches:
  armv7:
    cpu: armhf
    glibc: "2.28"
    bazel_flags: [--config=elinux_armhf]
    # One toolchain suite names both compilers, so Bazel fetches both for either.
    downloads: &archives
      - - url: https://developer.arm.com/-/media/Files/downloads/gnu-a/8.3-2019.03/binrel/gcc-arm-8.3-2019.03-x86_64-arm-linux-gnueabihf.tar.xz
          sha256: &armhf d4f6480ecaa99e977e3833cc8a8e1263f9eecd1ce2d022bb548a24c4f32670f5
        - url: https://storage.googleapis.com/mirror.tensorflow.org/developer.arm.com/-/media/Files/downloads/gnu-a/8.3-2019.03/binrel/gcc-arm-8.3-2019.03-x86_64-arm-linux-gnueabihf.tar.xz
          sha256: *armhf
      - - url: https://developer.arm.com/-/media/Files/downloads/gnu-a/8.3-2019.03/binrel/gcc-arm-8.3-2019.03-x86_64-aarch64-linux-gnu.tar.xz
          sha256: &aarch64 8ce3e7688a47d8cd2d8e8323f147104ae1c8139520eca50ccf8a7fa933002731
        - url: https://storage.googleapis.com/mirror.tensorflow.org/developer.arm.com/-/media/Files/downloads/gnu-a/8.3-2019.03/binrel/gcc-arm-8.3-2019.03-x86_64-aarch64-linux-gnu.tar.xz
          sha256: *aarch64
  aarch64:
    cpu: aarch64
    glibc: "2.28"
    bazel_flags: [--config=elinux_aarch64]
    downloads: *archives
refuses:
  armv6: Its runtime libraries are ARMv7 code. Build the profile rpi-zero instead.
