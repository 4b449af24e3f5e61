format: 1
# The Raspberry Pi command line of https://github.com/tensorflow/tensorflow/issues/39509.
arch: armv7
board: rpi3
system: raspios-buster
toolchain: bundled-gcc6
features: {ruy: true, ruy_gemv: true}
copts:
  - -mfpu=neon-fp-armv8
  - -DRASPBERRY_PI
  - -D_GLIBCXX_USE_CXX11_ABI=0
  - -mno-unaligned-access
  - -funsafe-math-optimizations
  - -ftree-vectorize
  - -pipe
  - -pthread
linkopts: [-lpthread]
defines: [tensorflow_mkldnn_contraction_kernel=0]
