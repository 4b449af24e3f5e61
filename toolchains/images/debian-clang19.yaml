format: 1
description: clang 19 and GNU binutils for ARMv7, aarch64 and x86-64, and what Bazel's actions need
suite: trixie
packages:
  - bash
  - coreutils
  - dash
  - debianutils
  - diffutils
  - findutils
  - flatbuffers-compiler
  - clang-19
  - binutils-aarch64-linux-gnu
  - binutils-arm-linux-gnueabihf
  - grep
  - gzip
  - libpython3-stdlib
  - mawk
  - perl-base
  - python3-minimal
  - sed
  - tar
links: {/usr/bin/awk: mawk, /usr/bin/which: which.debianutils}
