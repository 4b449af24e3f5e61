format: 1
description: TensorFlow Lite 2.14.1 with TensorFlow's own WORKSPACE
mode: upstream
tensorflow: 2.14.1
image: upstream-bookworm
bazel:
  version: 6.1.0
  origins:
    - url: https://github.com/bazelbuild/bazel/releases/download/6.1.0/bazel-6.1.0-linux-x86_64
      sha256: &bazel 6c25a6d716545d6b672ec46f770521cd9ebb63d73617b8f4e6747825d1db1839
    - url: https://releases.bazel.build/6.1.0/release/bazel-6.1.0-linux-x86_64
      sha256: *bazel
trees:
  tensorflow:
    path: .
    version: 2.14.1
    license: Apache-2.0
    # Debian's archive differs from upstream's only by lacking some pictures in these folders.
    unread: [tensorflow/core/lib/bmp/testdata, tensorflow/core/lib/gif/testdata, tensorflow/core/lib/png/testdata]
    origins:
      - url: https://github.com/tensorflow/tensorflow/archive/v2.14.1.tar.gz
        sha256: 6b31ed347ed7a03c45b906aa41628ac91c3db7c84cb816971400d470e58ba494
      - debian: pool/main/t/tensorflow/tensorflow_2.14.1+dfsg.orig.tar.xz
        sha256: 9dfff0627def4e999f66a80d0fb57fd0651d12d525dcd67d6c24f1e9bca72b93
    patches: [tflite-2.14-default-delegates.patch, tflite-2.14-nativewindow-on-android.patch]
configs: [
  android, android_arm, android_arm64, android_x86_64, ios, ios_arm64, ios_fat, monolithic, short_logs,
  dbg, elinux, elinux_aarch64, elinux_armhf, noaws, nogcp, nohdfs, nonccl, verbose_logs,
]
# forge strips the products itself, and saves their symbols separately.
bazel_flags: [--config=monolithic, --define=tflite_keep_symbols=true]
configure_env: {TF_NEED_CLANG: "0"}
default_delegates: [xnnpack]
operator_registry: tensorflow/lite/core/kernels/register.cc
