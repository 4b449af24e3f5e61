format: 1
description: Coqui STT 1.4.0 on its fork of TensorFlow 2.9
mode: upstream
family: stt
tensorflow: 2.9.1
image: upstream-bullseye
bazel:
  version: 5.0.0
  origins:
    - url: https://github.com/bazelbuild/bazel/releases/download/5.0.0/bazel-5.0.0-linux-x86_64
      sha256: &bazel 399eedb225cff7a13f9f027f7ea2aad02ddb668a8eb89b1d975d222e4dc12ed9
    - url: https://releases.bazel.build/5.0.0/release/bazel-5.0.0-linux-x86_64
      sha256: *bazel
trees:
  stt:
    path: .
    version: 1.4.0
    license: MPL-2.0
    origins:
      - git: https://github.com/coqui-ai/STT.git
        tag: v1.4.0
        # Abbreviated as Coqui's own 1.4.0 library prints it. The full id is not confirmed.
        commit: fcec06bd
        submodules: [tensorflow]
workspace: tensorflow
links: {tensorflow/native_client: native_client}
configs: [
  android, android_arm, android_arm64, android_x86_64, ios, ios_arm64, ios_fat, monolithic, short_logs,
  dbg, elinux, elinux_aarch64, elinux_armhf, noaws, nogcp, nohdfs, nonccl, verbose_logs,
]
bazel_flags:
  - --config=monolithic
  # The fork's .bazelrc defines this for every build. Undefine it so that features.ruy_gemv decides.
  - --copt=-UTFLITE_WITH_RUY_GEMV
status:
  STABLE_TF_GIT_VERSION: v2.9.1-11-gf8242ebc005
  STABLE_DS_GIT_VERSION: v1.4.0-0-gfcec06bd
  STABLE_DS_VERSION: file:training/coqui_stt_training/VERSION
  STABLE_DS_GRAPH_VERSION: file:training/coqui_stt_training/GRAPH_VERSION
