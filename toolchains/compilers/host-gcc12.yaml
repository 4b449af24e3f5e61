format: 1
description: The GCC of the image upstream-bookworm, which Bazel finds by itself
kind: tree
family: gcc
version: "12"
since: "2.14"
# Later trees may download a clang for the host instead.
before: "2.20"
arches:
  x86_64: {cpu: k8, glibc: "2.36"}
