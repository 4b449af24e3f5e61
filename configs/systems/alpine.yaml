format: 1
description: Alpine Linux 3.16 and later, and other systems with musl 1.2.3 or later
musl: "1.2"
ceilings: {ZLIB: "1.2.9"}
later_suite: trixie
# As in Alpine 3.22.
python: "3.12"
numpy: 2.2.4
# musl's loader answers to every name of the C library. A bare Alpine has no libstdc++ or libgcc.
libraries:
  - ld-musl-aarch64.so.1
  - ld-musl-armhf.so.1
  - ld-musl-x86_64.so.1
  - libc.musl-aarch64.so.1
  - libc.musl-armhf.so.1
  - libc.musl-armv7.so.1
  - libc.musl-x86_64.so.1
  - libc.so
  - libz.so.1
