format: 1
description: The GCC of the image upstream-bullseye, which Bazel finds by itself
kind: tree
family: gcc
version: "10"
before: "2.14"
arches:
  x86_64: {cpu: k8, glibc: "2.31"}
