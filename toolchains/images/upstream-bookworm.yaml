format: 1
description: GCC 12 and Python 3.11, for TensorFlow 2.14 and later with its own WORKSPACE
suite: bookworm
packages: [
  bash, coreutils, dash, debianutils, diffutils, findutils, grep, mawk, sed,
  # Without its C.UTF-8 locale bash warns, and TensorFlow's rules take a warning for a failure.
  libc-bin,
  # Repository rules unpack and patch what they download.
  git, gzip, patch, tar, unzip, xz-utils,
  # The compiler of build tools. Cross compilers come from the WORKSPACE or the NDK.
  g++,
  # forge uses these to move the symbols into separate files.
  binutils-aarch64-linux-gnu, binutils-arm-linux-gnueabihf,
  # The clang of older NDKs links these.
  libncurses5, libtinfo5,
  # For ./configure. The WORKSPACE downloads a Python of its own.
  python3, python3-distutils,
]
links:
  /usr/bin/awk: mawk
  /usr/bin/cc: gcc
  /usr/bin/python: python3
  /usr/bin/which: which.debianutils
