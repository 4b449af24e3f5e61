format: 1
description: The Xcode of a Mac. forge renders its flags, and cannot run it
kind: xcode
family: clang
# A placeholder: the installed version is used.
version: "0"
os: apple
arches:
  aarch64: {cpu: ios_arm64, bazel_flags: [--config=ios_arm64]}
configure_env: {TF_CONFIGURE_IOS: "1"}
