format: 1
description: Zig's clang 22 with a static libc++, for ARMv6, for glibc 2.28 and later, and for musl
kind: zig
family: clang
version: 0.17.1
image: debian-gcc14
zig:
  origins:
    - wheel: ziglang-0.17.1-py3-none-manylinux_2_12_x86_64.manylinux2010_x86_64.musllinux_1_1_x86_64.whl
      sha256: ea6cc5d87b033cf0aedfbc8f9549a908cae6c50ac31f1698188fa48a74524b54
  folder: ziglang
  headers_from: trixie
  runtime:
    libcxx: {license: &llvm Apache-2.0 WITH LLVM-exception, file: lib/libcxx/LICENSE.TXT}
    libcxxabi: {license: *llvm, file: lib/libcxxabi/LICENSE.TXT}
    libunwind: {license: *llvm, file: lib/libunwind/LICENSE.TXT}
    zig-compiler-rt: {license: MIT, file: LICENSE}
    glibc-start-files: {license: LGPL-2.1-or-later, file: lib/libc/glibc/LICENSES, libc: glibc}
    musl-start-files: {license: MIT, file: lib/libc/musl/COPYRIGHT, libc: musl}
arches:
  armv6:
    cpu: armhf
    zig_cpu: arm1176jzf_s
    glibc: &glibc "2.28"
    driver_flags: [&large_files -D_FILE_OFFSET_BITS=64]
    # TFLite's BUILD files add -mfpu=neon for this --cpu.
    bazel_flags: [--per_file_copt=.*@-mfpu=vfp]
  armv7:
    cpu: armhf
    glibc: *glibc
    driver_flags: [*large_files, -mthumb]
  aarch64:
    cpu: aarch64
    glibc: *glibc
  x86_64:
    cpu: k8
    glibc: *glibc
