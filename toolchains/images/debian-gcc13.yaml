format: 1
description: GCC 13 for ARMv7, aarch64 and x86-64, and what Bazel's actions need
suite: trixie
packages:
  - bash
  - coreutils
  - dash
  - debianutils
  - diffutils
  - findutils
  - flatbuffers-compiler
  - g++-13
  - g++-13-aarch64-linux-gnu
  - g++-13-arm-linux-gnueabihf
  - grep
  - gzip
  - libpython3-stdlib
  - mawk
  - perl-base
  - python3-minimal
  - sed
  - tar
links: {/usr/bin/awk: mawk, /usr/bin/which: which.debianutils}
