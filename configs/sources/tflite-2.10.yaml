format: 1
description: TensorFlow Lite 2.10.1 with TensorFlow's own WORKSPACE
mode: upstream
tensorflow: 2.10.1
image: upstream-bullseye
bazel:
  version: 5.1.1
  origins:
    - url: https://github.com/bazelbuild/bazel/releases/download/5.1.1/bazel-5.1.1-linux-x86_64
      sha256: &bazel 5e126060d9169b462a18e97435356c3b3712d20fdbef9ac7609016838a90e7d3
    - url: https://releases.bazel.build/5.1.1/release/bazel-5.1.1-linux-x86_64
      sha256: *bazel
trees:
  tensorflow:
    path: .
    version: 2.10.1
    license: Apache-2.0
    origins:
      - url: https://github.com/tensorflow/tensorflow/archive/v2.10.1.tar.gz
        sha256: 622a92e22e6f3f4300ea43b3025a0b6122f1cc0e2d9233235e4c628c331a94a3
      - git: https://github.com/tensorflow/tensorflow.git
        tag: v2.10.1
        commit: fdfc646704c37bdf450525f6ced9d80df86e4993
configs: [
  android, android_arm, android_arm64, android_x86_64, ios, ios_arm64, ios_fat, monolithic, short_logs,
  dbg, elinux, elinux_aarch64, elinux_armhf, noaws, nogcp, nohdfs, nonccl, verbose_logs,
]
# forge strips the products itself, and saves their symbols separately.
bazel_flags: [--config=monolithic, --define=tflite_keep_symbols=true]
