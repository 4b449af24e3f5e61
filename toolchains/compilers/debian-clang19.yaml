format: 1
description: Debian's clang 19, with GCC 14's libstdc++ and GNU binutils
kind: image
family: clang
version: "19"
image: debian-clang19
libstdcxx: "14"
arches:
  armv7:
    cpu: armhf
    driver: &driver /usr/lib/llvm-19/bin/clang
    builtin_headers: &headers /usr/lib/llvm-19/lib/clang/19/include
    driver_flags: [--target=arm-linux-gnueabihf]
  aarch64:
    cpu: aarch64
    driver: *driver
    builtin_headers: *headers
    driver_flags: [--target=aarch64-linux-gnu]
  x86_64:
    cpu: k8
    driver: *driver
    builtin_headers: *headers
host_driver: *driver
refuses:
  armv6: Debian's armhf libraries are ARMv7 code. Use the toolchain zig, as rpi-zero does.
