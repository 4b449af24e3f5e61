format: 1
description: LiteRT 2.2.0, the successor of TensorFlow Lite, with its own WORKSPACE
mode: upstream
family: litert
# The release that LiteRT's dependency on TensorFlow is nearest to.
tensorflow: "2.21"
lite_package: //tflite
image: upstream-bookworm
bazel:
  version: 7.7.0
  origins:
    - url: https://github.com/bazelbuild/bazel/releases/download/7.7.0/bazel-7.7.0-linux-x86_64
      sha256: &bazel fe7e799cbc9140f986b063e06800a3d4c790525075c877d00a7112669824acbf
    - url: https://releases.bazel.build/7.7.0/release/bazel-7.7.0-linux-x86_64
      sha256: *bazel
trees:
  litert:
    path: .
    version: 2.2.0
    license: Apache-2.0
    origins:
      - url: https://github.com/google-ai-edge/LiteRT/archive/refs/tags/v2.2.0.tar.gz
        sha256: 6d2ce16738199adc5a3cdde76c3c6a6dac636d3b52a1d7790ea524fb0d59f7fc
configs: [
  android, android_arm, android_arm64, android_x86_64, ios, ios_arm64, ios_fat, monolithic, short_logs,
  clang_local, dbg, elinux, elinux_aarch64, elinux_armhf, nogcp, nonccl, verbose_logs,
]
# forge strips the products itself, and saves their symbols separately.
bazel_flags: [--config=monolithic, --define=tflite_keep_symbols=true, --noenable_bzlmod]
configure_env: {TF_NEED_CLANG: "0"}
