format: 1
description: Mozilla's DeepSpeech 0.9.3 on its fork of TensorFlow 2.3, with the TFLite runtime
mode: upstream
family: deepspeech
tensorflow: 2.3.0
image: upstream-bullseye
bazel:
  version: 3.1.0
  origins:
    - url: https://github.com/bazelbuild/bazel/releases/download/3.1.0/bazel-3.1.0-linux-x86_64
      sha256: &bazel 753434f4fa730266cf5ce21d1fdd425e1e167dd9347ad3e8adc19e8c0d54edca
    - url: https://releases.bazel.build/3.1.0/release/bazel-3.1.0-linux-x86_64
      sha256: *bazel
trees:
  deepspeech:
    path: .
    version: 0.9.3
    license: MPL-2.0
    origins:
      - git: https://github.com/mozilla/DeepSpeech.git
        commit: f2e9c85880dff94115ab510cde9ca4af7ee51c19
        submodules: [tensorflow]
workspace: tensorflow
links: {tensorflow/native_client: native_client}
clones: [https://github.com/bazelbuild/rules_docker.git]
configs: [
  android, android_arm, android_arm64, android_x86_64, ios, ios_arm64, ios_fat, monolithic, short_logs,
  dbg, elinux, elinux_aarch64, elinux_armhf, noaws, nogcp, nohdfs, nonccl,
  rpi3, rpi3_opt, rpi3-armv8, rpi3-armv8_opt,
]
bazel_flags:
  - --config=monolithic
  - --define=runtime=tflite
  # The fork's .bazelrc defines this for every build. Undefine it so that features.ruy_gemv decides.
  - --copt=-UTFLITE_WITH_RUY_GEMV
# The two git version strings are the ones that Mozilla's own 0.9.3 libraries print.
status:
  STABLE_TF_GIT_VERSION: v2.3.0-6-g23ad988
  STABLE_DS_GIT_VERSION: v0.9.3-0-gf2e9c85
  STABLE_DS_VERSION: file:training/deepspeech_training/VERSION
  STABLE_DS_GRAPH_VERSION: file:training/deepspeech_training/GRAPH_VERSION
