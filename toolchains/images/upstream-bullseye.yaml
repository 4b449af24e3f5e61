format: 1
description: GCC 10 and Python 3.9, for TensorFlow before 2.14 with its own WORKSPACE
suite: bullseye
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
  # The WORKSPACE asks the system's Python for its headers and numpy's.
  python3-dev, python3-distutils, python3-numpy,
]
links:
  /usr/bin/awk: mawk
  /usr/bin/cc: gcc
  /usr/bin/python: python3
  /usr/lib/x86_64-linux-gnu/libblas.so.3: blas/libblas.so.3
  /usr/lib/x86_64-linux-gnu/liblapack.so.3: lapack/liblapack.so.3
