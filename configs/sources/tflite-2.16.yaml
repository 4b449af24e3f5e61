format: 1
description: TensorFlow Lite 2.16.1 with TensorFlow's own WORKSPACE
mode: upstream
tensorflow: 2.16.1
image: upstream-bookworm
bazel:
  version: 6.5.0
  conda_sha256: 1126969ae07c8adb6eea4f5b87b4f348b1eb488cb50968003b88a7a77ed123b3
trees:
  tensorflow:
    path: .
    version: 2.16.1
    license: Apache-2.0
    origins:
      - url: https://github.com/tensorflow/tensorflow/archive/v2.16.1.tar.gz
        sha256: c729e56efc945c6df08efe5c9f5b8b89329c7c91b8f40ad2bb3e13900bd4876d
      - git: https://github.com/tensorflow/tensorflow.git
        tag: v2.16.1
        commit: 5bc9d26649cca274750ad3625bd93422617eed4b
configs: [
  android, android_arm, android_arm64, android_x86_64, ios, ios_arm64, ios_fat, monolithic, short_logs,
  dbg, elinux, elinux_aarch64, elinux_armhf, noaws, nogcp, nohdfs, nonccl, verbose_logs,
]
# forge strips the products itself, and saves their symbols separately.
bazel_flags: [--config=monolithic, --define=tflite_keep_symbols=true]
configure_env: {TF_NEED_CLANG: "0"}
