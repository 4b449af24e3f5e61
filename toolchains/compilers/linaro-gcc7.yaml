format: 1
description: Linaro's GCC 7.2.1, as Mozilla's fork of TensorFlow sets it up
kind: tree
family: gcc
version: 7.2.1
families: [deepspeech]
chooses_cpu: true
# Arm hosts Linaro's old releases. The WORKSPACE names Linaro's site, and the same file names.
arches:
  armv7:
    cpu: armv7a
    glibc: "2.25"
    bazel_flags:
      - --config=rpi3
      - --config=rpi3_opt
      # The --config sets this too. It is repeated so that lint can refuse a board with an ARMv7 core.
      - --copt=-mfpu=neon-fp-armv8
      # The toolchain links programs with -pie, but compiles only C++, not C, as position-independent.
      - --force_pic
    downloads:
      - - url: https://developer.arm.com/-/cdn-downloads/permalink/legacy-linaro-gnu-toolchains/7.2-2017.11/gcc-linaro-7.2.1-2017.11-x86_64_arm-linux-gnueabihf.tar.xz
          sha256: &armhf cee0087b1f1205b73996651b99acd3a926d136e71047048f1758ffcec69b1ca2
        - url: https://releases.linaro.org/components/toolchain/binaries/7.2-2017.11/arm-linux-gnueabihf/gcc-linaro-7.2.1-2017.11-x86_64_arm-linux-gnueabihf.tar.xz
          sha256: *armhf
  aarch64:
    cpu: aarch64
    glibc: "2.25"
    bazel_flags: [--config=rpi3-armv8, --config=rpi3-armv8_opt, --force_pic]
    downloads:
      - - url: https://developer.arm.com/-/cdn-downloads/permalink/legacy-linaro-gnu-toolchains/7.2-2017.11/gcc-linaro-7.2.1-2017.11-x86_64_aarch64-linux-gnu.tar.xz
          sha256: &aarch64 20181f828e1075f1a493947ff91e82dd578ce9f8638fbdfc39e24b62857d8f8d
        - url: https://releases.linaro.org/components/toolchain/binaries/7.2-2017.11/aarch64-linux-gnu/gcc-linaro-7.2.1-2017.11-x86_64_aarch64-linux-gnu.tar.xz
          sha256: *aarch64
refuses:
  armv6: Its runtime libraries are ARMv7 code. Build the profile rpi-zero instead.
