format: 1
description: Debian's GCC 12, with the libstdc++ of bookworm or bullseye
kind: image
family: gcc
version: "12"
image: debian-gcc12
libstdcxx: "12"
older_libstdcxx: ["10"]
arches:
  armv7:
    cpu: armhf
    driver: /usr/bin/arm-linux-gnueabihf-gcc-12
    builtin_headers: /usr/lib/gcc-cross/arm-linux-gnueabihf/12/include
    bazel_flags: [--copt=-mfp16-format=ieee]
  aarch64:
    cpu: aarch64
    driver: /usr/bin/aarch64-linux-gnu-gcc-12
    builtin_headers: /usr/lib/gcc-cross/aarch64-linux-gnu/12/include
  x86_64:
    cpu: k8
    driver: /usr/bin/x86_64-linux-gnu-gcc-12
    builtin_headers: /usr/lib/gcc/x86_64-linux-gnu/12/include
host_driver: /usr/bin/x86_64-linux-gnu-gcc-12
refuses:
  armv6: >-
    Debian's armhf start files, libgcc and libraries are ARMv7 code, so a program that links
    them dies with an illegal instruction on ARMv6. Use the toolchain zig, as rpi-zero does.
