format: 1
description: Arm's GCC 11.3, behind TensorFlow's elinux configs
kind: tree
family: gcc
version: "11.3"
since: "2.12"
# `glibc` is the version that Google's tflite-runtime 2.12 wheels need, which this compiler built.
arches:
  armv7:
    cpu: armhf
    glibc: "2.34"
    bazel_flags: [--config=elinux_armhf]
    # One toolchain suite names both compilers, so Bazel fetches both for either.
    downloads: &archives
      - - url: https://developer.arm.com/-/media/Files/downloads/gnu/11.3.rel1/binrel/arm-gnu-toolchain-11.3.rel1-x86_64-arm-none-linux-gnueabihf.tar.xz
          sha256: &armhf 3f76650b1d048036473b16b647b8fd005ffccd1a2869c10994967e0e49f26ac2
        - url: https://storage.googleapis.com/mirror.tensorflow.org/developer.arm.com/-/media/Files/downloads/gnu/11.3.rel1/binrel/arm-gnu-toolchain-11.3.rel1-x86_64-arm-none-linux-gnueabihf.tar.xz
          sha256: *armhf
      - - url: https://developer.arm.com/-/media/Files/downloads/gnu/11.3.rel1/binrel/arm-gnu-toolchain-11.3.rel1-x86_64-aarch64-none-linux-gnu.tar.xz
          sha256: &aarch64 50cdef6c5baddaa00f60502cc8b59cc11065306ae575ad2f51e412a9b2a90364
        - url: https://storage.googleapis.com/mirror.tensorflow.org/developer.arm.com/-/media/Files/downloads/gnu/11.3.rel1/binrel/arm-gnu-toolchain-11.3.rel1-x86_64-aarch64-none-linux-gnu.tar.xz
          sha256: *aarch64
  aarch64:
    cpu: aarch64
    glibc: "2.34"
    bazel_flags:
      - --config=elinux_aarch64
      # LiteRT's 4-bit kernel uses target("dotprod"), which only clang accepts. This macro rewrites it
      # for GCC, and leaves std::function's target() alone.
      - --per_file_copt=4bit/neon_fully_connected_aarch64_sdot[.]cc@-Dtarget(...)=target(__VA_OPT__("+dotprod"))
    downloads: *archives
refuses:
  armv6: Its runtime libraries are ARMv7 code. Build the profile rpi-zero instead.
