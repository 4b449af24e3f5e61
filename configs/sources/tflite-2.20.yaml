format: 1
description: TensorFlow Lite 2.20.0 with TensorFlow's own WORKSPACE
mode: upstream
tensorflow: 2.20.0
image: upstream-bookworm
bazel:
  version: 7.4.1
  conda_sha256: a74f449d087a1465fc1127a89438194ddb03888747c960e5f85d833c045600c6
trees:
  tensorflow:
    path: .
    version: 2.20.0
    license: Apache-2.0
    origins:
      - url: https://github.com/tensorflow/tensorflow/archive/v2.20.0.tar.gz
        sha256: a640d1f97be316a09301dfc9347e3d929ad4d9a2336e3ca23c32c93b0ff7e5d0
      - git: https://github.com/tensorflow/tensorflow.git
        tag: v2.20.0
        commit: 72fbba3d20f4616d7312b5e2b7f79daf6e82f2fa
configs: [
  android, android_arm, android_arm64, android_x86_64, ios, ios_arm64, ios_fat, monolithic, short_logs,
  dbg, elinux, elinux_aarch64, elinux_armhf, nogcp, nonccl, verbose_logs,
]
# forge strips the products itself, and saves their symbols separately.
bazel_flags: [--config=monolithic, --define=tflite_keep_symbols=true, --noenable_bzlmod]
configure_env: {TF_NEED_CLANG: "0"}
