format: 1
description: The Bazel and NDK releases that each TensorFlow builds with
releases:
  - {since: "2.2", bazel_since: 2.0.0, bazel_before: 2.0.1, ndks: &old [10, 11, 12, 13, 14, 15, 16, 17, 18]}
  - {since: "2.3", bazel_since: 3.1.0, bazel_before: "4", ndks: *old}
  - {since: "2.4", bazel_since: 3.1.0, bazel_before: "4", ndks: &middle [18, 19, 20, 21]}
  - {since: "2.5", bazel_since: 3.7.2, bazel_before: "4", ndks: *middle}
  - {since: "2.7", bazel_since: 3.7.2, bazel_before: "5", ndks: *middle}
  - {since: "2.8", bazel_since: 4.2.1, bazel_before: "5", ndks: *middle}
  - {since: "2.9", bazel_since: 4.2.2, bazel_before: "6", ndks: *middle}
  - {since: "2.10", bazel_since: 5.1.1, bazel_before: "6", ndks: *middle}
  - {since: "2.11", bazel_since: 5.3.0, bazel_before: "6", ndks: *middle}
  - {since: "2.14", bazel_since: 6.1.0, bazel_before: "7", ndks: [19, 20, 21]}
  - {since: "2.16", bazel_since: 6.5.0, bazel_before: "7", ndks: &new [19, 20, 21, 25]}
  - {since: "2.20", bazel_since: 7.4.1, bazel_before: "8", ndks: *new}
