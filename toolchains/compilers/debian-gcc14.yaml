format: 1
description: Debian's GCC 14
kind: image
family: gcc
version: "14"
image: debian-gcc14
libstdcxx: "14"
arches:
  armv7:
    cpu: armhf
    driver: /usr/bin/arm-linux-gnueabihf-gcc-14
    builtin_headers: /usr/lib/gcc-cross/arm-linux-gnueabihf/14/include
    bazel_flags: [--copt=-mfp16-format=ieee]
  aarch64:
    cpu: aarch64
    driver: /usr/bin/aarch64-linux-gnu-gcc-14
    builtin_headers: /usr/lib/gcc-cross/aarch64-linux-gnu/14/include
  x86_64:
    cpu: k8
    driver: /usr/bin/x86_64-linux-gnu-gcc-14
    builtin_headers: /usr/lib/gcc/x86_64-linux-gnu/14/include
host_driver: /usr/bin/x86_64-linux-gnu-gcc-14
refuses:
  armv6: >-
    Debian's armhf start files, libgcc and libraries are ARMv7 code, so a program that links
    them dies with an illegal instruction on ARMv6. Use the toolchain zig, as rpi-zero does.
