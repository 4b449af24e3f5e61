format: 1
description: TensorFlow Lite 2.14.1 in the lean workspace
mode: lean
tensorflow: 2.14.1
toolchains: [debian-gcc14, debian-gcc12, zig]
bazel:
  version: 6.6.0
  conda_sha256: 7743fd31d86326af7ef6e2404b82094a58e17b5beeb77e943dac0eefd21d8a4d
# Debian removes an archive after its next upload, so each tree also lists its upstream origin. Those
# are pinned by a published checksum or a commit id, and have never been fetched: see docs/status.md.
# An origin with its own `version` is a different release, the one that TensorFlow 2.14.1 pins.
trees:
  tensorflow:
    path: .
    version: 2.14.1
    license: Apache-2.0
    cpe: google:tensorflow
    # Debian's archive differs from upstream's only by lacking some pictures in these folders.
    unread: [tensorflow/core/lib/bmp/testdata, tensorflow/core/lib/gif/testdata, tensorflow/core/lib/png/testdata]
    origins:
      - debian: pool/main/t/tensorflow/tensorflow_2.14.1+dfsg.orig.tar.xz
        sha256: 9dfff0627def4e999f66a80d0fb57fd0651d12d525dcd67d6c24f1e9bca72b93
      - url: https://github.com/tensorflow/tensorflow/archive/v2.14.1.tar.gz
        sha256: 6b31ed347ed7a03c45b906aa41628ac91c3db7c84cb816971400d470e58ba494
    patches:
      - tflite-2.14-default-delegates.patch
      - tflite-2.14-hexagon-on-android.patch
      - tflite-2.14-nativewindow-on-android.patch
      - tflite-2.14-newer-operators.patch
      - tflite-2.14-include-fixes.patch
      - tflite-2.14-refuse-operands.patch
      - tflite-2.14-broadcast-any-rank.patch
      - tflite-2.14-weights-after-flatbuffer.patch
      - tflite-2.14-in-place-views.patch
      - tflite-2.14-int16-sums-in-64-bits.patch
      - tflite-2.14-early-clobbers.patch
      - tflite-2.14-logistic-accuracy.patch
      - tflite-2.14-quantized-sum.patch
      - tflite-2.14-reduction-axes.patch
      - tflite-2.14-saturate.patch
      - tflite-2.14-quantized-div.patch
      - tflite-2.14-quantized-comparisons.patch
      - tflite-2.14-batch-matmul-adjoint.patch
      - tflite-2.14-hybrid-convolution-scales.patch
      - tflite-2.14-reverse-several-axes.patch
      - tflite-2.14-scatter-zero-point.patch
      - tflite-2.14-threads-after-fork.patch
      - tflite-2.14-hybrid-batch-matmul.patch
      - tflite-2.14-per-channel-dense-rank.patch
      - tflite-2.14-unset-quantization.patch
      - tflite-2.14-lowest-int8-pairs.patch
      - tflite-2.14-far-activation-limits.patch
      - tflite-2.14-dequantize-zero.patch
      - tflite-2.14-batch-matmul-scratch.patch
      - tflite-2.14-sse-lowest-weights.patch
      - tflite-2.14-undefined-behaviour.patch
      - tflite-2.14-int4-packing.patch
      - tflite-2.14-gelu-accuracy.patch
      - tflite-2.14-large-multipliers.patch
      - tflite-2.14-cached-weights.patch
      - tflite-2.14-close-squared-difference.patch
      - tflite-2.14-in-float.patch
      - tflite-2.14-newer-schema.patch
      - tflite-2.14-newer-registrations.patch
      - tflite-2.14-undo-float16-inputs.patch
      - tflite-2.14-same-size-kernel.patch
      - tflite-2.14-sse-row-sums.patch
      - tflite-2.14-saturate-scaling.patch
      - tflite-2.14-computed-weights.patch
      - tflite-2.14-if-results.patch
      - tflite-2.14-while-values.patch
      - tflite-2.14-variable-size.patch
      - tflite-2.14-empty-tensors.patch
      - tflite-2.14-resized-inputs.patch
      - tflite-2.14-tensors-stay-put.patch
      - tflite-2.14-composite-order.patch
      - tflite-2.14-wide-depthwise.patch
      - tflite-2.14-libcxx.patch
      - tflite-2.14-musl.patch
      - tflite-2.14-no-gemmlowp-on-neon.patch
      - tflite-2.14-unquantized-multiplier.patch
      - tflite-2.14-python-stable-abi.patch
      - tflite-2.14-python-verifies-models.patch
  ruy:
    path: forge/repos/ruy
    version: 0.0.0~git20230215.21a85fe
    license: Apache-2.0
    origins:
      - debian: pool/main/r/ruy/ruy_0.0.0~git20230215.21a85fe.orig.tar.xz
        sha256: 717877afeb179f922724bafb2d26336723589a197825380900d4d706cba9f23c
      - git: https://github.com/google/ruy.git
        commit: 21a85fef159f9942f636a43b14c64b481c2a05b2
    patches: [ruy-armv7-kernels.patch]
  farmhash:
    path: forge/repos/farmhash_archive/source
    version: 0~git20190513.0d859a8
    license: MIT
    keep: [COPYING, src/farmhash.cc, src/farmhash.h]
    origins:
      - debian: pool/main/f/farmhash/farmhash_0~git20190513.0d859a8.orig.tar.xz
        sha256: e2fc97337d22a598d1b35697c20a9a9c638abccff2793e2cab12d01eec5bc496
      - url: https://github.com/google/farmhash/archive/0d859a811870d10f53a594927d0d0b97573ad06d.tar.gz
        sha256: 18392cf0736e1d62ecbb8d695c31496b6507859e8c75541d7ad0ba092dc52115
  abseil:
    path: forge/repos/com_google_absl
    version: "20220623.1"
    license: Apache-2.0
    cpe: abseil:common_libraries
    origins:
      - debian: pool/main/a/abseil/abseil_20220623.1.orig.tar.gz
        sha256: abfe2897f3a30edaa74bc34365afe3c2a3cd012091a97dc7e008f7016adcd5fe
      - url: https://github.com/abseil/abseil-cpp/archive/b971ac5250ea8de900eae9f95e06548d14cd95fe.tar.gz
        sha256: 8eeec9382fc0338ef5c60053f3a4b0e0708361375fe51c9e65d0ce46ccfe55a7
        version: b971ac5250ea8de900eae9f95e06548d14cd95fe
    patches: [abseil-musl.patch]
  fft2d:
    path: forge/repos/fft2d
    version: "1.0"
    license: LicenseRef-Ooura
    origins:
      - debian: pool/main/o/oourafft/oourafft_1.0.orig.tar.gz
        sha256: &fft2d 5f4dabc2ae21e1f537425d58a49cdca1c49ea11db0d6271e2a4b27e9697548eb
      - url: https://github.com/petewarden/OouraFFT/archive/v1.0.tar.gz
        sha256: *fft2d
  flatbuffers:
    path: forge/repos/flatbuffers
    version: 23.5.26
    license: Apache-2.0
    cpe: google:flatbuffers
    keep: [LICENSE, include, src/idl_parser.cpp, src/util.cpp]
    origins:
      - debian: pool/main/f/flatbuffers/flatbuffers_23.5.26+dfsg.orig.tar.xz
        sha256: 0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b
      - url: https://github.com/google/flatbuffers/archive/v23.5.26.tar.gz
        sha256: 1cce06b17cddd896b6d73cc047e36a254fb8df4d7ea18a46acf16c4c0cd3f3f3
    patches: [flatbuffers-musl.patch]
  opencl_headers:
    # Later headers lack a type that the GPU delegate uses.
    path: forge/repos/opencl_headers
    version: 2023.02.06
    license: Apache-2.0
    origins:
      - debian: pool/main/k/khronos-opencl-headers/opencl-c-headers_3.0~2023.02.06-1_all.deb
        sha256: 81fedfd0a14a0694c4f6097faea417e1d9afc0c80cb41aa9e7b65e2c51f5fc4b
      - url: https://github.com/KhronosGroup/OpenCL-Headers/archive/dcd5bede6859d26833cd85f0d6bbcee7382dc9b3.tar.gz
        sha256: ca8090359654e94f2c41e946b7e9d826253d795ae809ce7c83a7d3c859624693
        version: dcd5bede6859d26833cd85f0d6bbcee7382dc9b3
  xnnpack:
    path: forge/repos/XNNPACK/source
    version: 0.0~git20241108.4ea82e5
    license: BSD-3-Clause
    keep: [LICENSE, gen, include, src]
    origins:
      - debian: pool/main/x/xnnpack/xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz
        sha256: 90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99
      - git: https://github.com/google/XNNPACK.git
        commit: 4ea82e595b36106653175dcb04b2aa532660d0d8
  cpuinfo:
    path: forge/repos/cpuinfo/source
    version: 0.0~git20250905.877328f
    license: BSD-2-Clause
    keep: [LICENSE, include, src]
    origins:
      - debian: pool/main/c/cpuinfo/cpuinfo_0.0~git20250905.877328f.orig.tar.xz
        sha256: 557ca404a3836b9f335a3a06b65ff9fe9dbaaefab7fb5c0185f53d9f33615a10
      - git: https://github.com/pytorch/cpuinfo.git
        commit: 877328f188a3c7d1fa855871a278eb48d530c4c0
    patches: [cpuinfo-dot-product-without-chipset.patch]
  pthreadpool:
    path: forge/repos/pthreadpool/source
    version: 0.0~git20240616.560c60d
    license: BSD-2-Clause
    keep: [LICENSE, include, src]
    origins:
      - debian: pool/main/p/pthreadpool/pthreadpool_0.0~git20240616.560c60d.orig.tar.xz
        sha256: 4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708
      - git: https://github.com/Maratyszcza/pthreadpool.git
        commit: 560c60d342a76076f0557a3946924c6478470044
    patches: [pthreadpool-threads-after-fork.patch, pthreadpool-no-spin-on-shared-cores.patch]
  fxdiv:
    path: forge/repos/FXdiv/source
    version: 0.0~git20200417.b408327
    license: MIT
    keep: [LICENSE, include]
    origins:
      - debian: pool/main/f/fxdiv/fxdiv_0.0~git20200417.b408327.orig.tar.xz
        sha256: 7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b
      - git: https://github.com/Maratyszcza/FXdiv.git
        commit: b408327ac2a15ec3e43352421954f5b1967701d1
  skylib:
    path: forge/repos/bazel_skylib
    version: 1.0.3
    license: Apache-2.0
    origins:
      - debian: pool/main/b/bazel-skylib/bazel-skylib_1.0.3.orig.tar.xz
        sha256: b22f0f38d9a1ac565fce8a43df3d284f6b8e5e8775bda54b5cb687bed46b6ea4
      - url: https://github.com/bazelbuild/bazel-skylib/releases/download/1.3.0/bazel-skylib-1.3.0.tar.gz
        sha256: 74d544d96f4a5bb630d465ca8bbcfe231e3594e5aae57e1edbf17a6eb3ca2506
        version: 1.3.0
  rules_cc:
    path: forge/repos/rules_cc
    version: 0.0.4
    license: Apache-2.0
    origins:
      - debian: pool/main/b/bazel-rules-cc/bazel-rules-cc_0.0.4.orig.tar.xz
        sha256: b147e1d69afb30b36616a9c7cf6c661b48e01d79581f36927eb39e04ffc572ff
      - url: https://github.com/bazelbuild/rules_cc/releases/download/0.0.4/rules_cc-0.0.4.tar.gz
        sha256: af6cc82d87db94585bceeda2561cb8a9d55ad435318ccb4ddfee18a43580fb5d
layers: [tflite-2.14, tflite-2.14-static]
copies:
  forge/repos/fft2d/BUILD.bazel: third_party/fft2d/fft2d.BUILD
  forge/repos/flatbuffers/build_defs.bzl: third_party/flatbuffers/build_defs.bzl
  forge/repos/ruy/BUILD: third_party/ruy/BUILD
sysroots:
  any:
    alone: [libegl-dev, libgl-dev, libgles-dev, libvulkan-dev]
  trixie:
    include: &headers [libeigen3-dev, libfp16-dev, libgemmlowp-dev, libneon-2-sse-dev]
    libstdcxx: ["12", "13", "14"]
  bookworm:
    include: *headers
    libstdcxx: ["11", "12"]
    toolchain: debian-gcc12
  bullseye:
    # Its own Eigen is too old, and it lacks the others. They are only headers.
    borrowed: {bookworm: *headers}
    libstdcxx: ["9", "10"]
    toolchain: debian-gcc12
include_folders: [eigen3, gemmlowp]
configs: [dbg, monolithic, noaws, nogcp, nohdfs, nonccl, short_logs, verbose_logs]
bazel_flags:
  - --config=monolithic
  # These kernels call XNNPACK functions that the pinned release no longer has.
  - --define=tflite_kernel_use_xnnpack=false
  # forge strips the products itself, and saves their symbols separately.
  - --define=tflite_keep_symbols=true
macro_readers:
  TFLITE_WITH_RUY_GEMV:
    - tensorflow/lite/kernels/cpu_backend_context.cc
    - tensorflow/lite/kernels/internal/optimized/neon_tensor_utils.cc
products:
  libtensorflowlite:
    label: //forge/cxx:libtensorflowlite.so
    headers: &cxx
      - flatbuffers/flexbuffers.h
      - tensorflow/lite/allocation.h
      - tensorflow/lite/builtin_op_data.h
      - tensorflow/lite/builtin_ops.h
      - tensorflow/lite/context.h
      - tensorflow/lite/context_util.h
      - tensorflow/lite/error_reporter.h
      - tensorflow/lite/external_cpu_backend_context.h
      - tensorflow/lite/graph_info.h
      - tensorflow/lite/interpreter.h
      - tensorflow/lite/interpreter_builder.h
      - tensorflow/lite/interpreter_options.h
      - tensorflow/lite/logger.h
      - tensorflow/lite/minimal_logging.h
      - tensorflow/lite/model.h
      - tensorflow/lite/model_builder.h
      - tensorflow/lite/mutable_op_resolver.h
      - tensorflow/lite/op_resolver.h
      - tensorflow/lite/optional_debug_tools.h
      - tensorflow/lite/signature_runner.h
      - tensorflow/lite/stateful_error_reporter.h
      - tensorflow/lite/stderr_reporter.h
      - tensorflow/lite/string_util.h
      - tensorflow/lite/type_to_tflitetype.h
      - tensorflow/lite/util.h
      - tensorflow/lite/version.h
      - tensorflow/lite/c/builtin_op_data.h
      - tensorflow/lite/c/c_api.h
      - tensorflow/lite/c/c_api_experimental.h
      - tensorflow/lite/c/c_api_opaque.h
      - tensorflow/lite/c/common.h
      - tensorflow/lite/core/api/profiler.h
      - tensorflow/lite/core/subgraph.h
      - tensorflow/lite/delegates/external/external_delegate.h
      - tensorflow/lite/delegates/external/external_delegate_interface.h
      - tensorflow/lite/delegates/interpreter_utils.h
      - tensorflow/lite/delegates/utils.h
      - tensorflow/lite/delegates/utils/simple_delegate.h
      - tensorflow/lite/delegates/utils/simple_opaque_delegate.h
      - tensorflow/lite/kernels/builtin_op_kernels.h
      - tensorflow/lite/kernels/internal/tensor.h
      - tensorflow/lite/kernels/internal/tensor_ctypes.h
      - tensorflow/lite/kernels/kernel_util.h
      - tensorflow/lite/kernels/op_macros.h
      - tensorflow/lite/kernels/padding.h
      - tensorflow/lite/kernels/register.h
      - tensorflow/lite/kernels/register_ref.h
      - tensorflow/lite/profiling/buffered_profiler.h
      - tensorflow/lite/profiling/profiler.h
      - tensorflow/lite/schema/schema_generated.h
      - tensorflow/lite/schema/schema_utils.h
  libtensorflowlite_static:
    label: //forge/cxx:libtensorflowlite.a
    headers: *cxx
default_delegates: [xnnpack]
own_xnnpack: true
operator_registry: tensorflow/lite/core/kernels/register.cc
reference_registry: tensorflow/lite/kernels/register_ref.cc
registry_library: //tensorflow/lite/core/kernels:builtin_ops
operator_versions:
  ADD: 6
  BATCH_MATMUL: 5
  BROADCAST_TO: 5
  CAST: 8
  CONCATENATION: 6
  CONV_2D: 8
  COS: 2
  DEQUANTIZE: 10
  DYNAMIC_UPDATE_SLICE: 5
  EMBEDDING_LOOKUP: 5
  EQUAL: 5
  FULLY_CONNECTED: 14
  GATHER: 7
  GATHER_ND: 5
  GELU: 3
  GREATER: 3
  LOG: 2
  MUL: 8
  NOT_EQUAL: 4
  PAD: 5
  PADV2: 5
  QUANTIZE: 4
  RSQRT: 3
  SIN: 2
  SLICE: 8
  SOFTMAX: 4
  SQRT: 2
  TRANSPOSE: 9
  TRANSPOSE_CONV: 5
  UNPACK: 5
  STABLEHLO_COMPOSITE: 1
  Convolution2DTransposeBias: 1
  MaxPoolingWithArgmax2D: 1
  MaxUnpooling2D: 1
# The operands that the kernels compute correctly. The library refuses others at load, and `inspect`
# and `lint` read the same rows. Random graphs test the rows: see docs/correctness.md.
operands:
  - operators: CEIL COS FLOOR LOG ROUND SIN SQRT SQUARE L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION
    inputs: [float32]
  - {operators: LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL REDUCE_ANY, inputs: [bool]}
  - {operators: ELU RSQRT, inputs: [float32 qint8]}
  - {operators: EXP, inputs: [float32 qint8 qint16]}
  - operators: GELU HARD_SWISH LOG_SOFTMAX PRELU RELU_0_TO_1 RELU_N1_TO_1
    inputs: [float32 qint8 quint8]
  - operators: AVERAGE_POOL_2D LEAKY_RELU LOGISTIC MAX_POOL_2D RELU RELU6 TANH
    inputs: [float32 qint8 quint8 qint16]
  - {operators: SOFTMAX, inputs: [float32 qint8 quint8]}
  - {operators: L2_NORMALIZATION, inputs: [float32 qint8 quint8], rank: 4}
  - {operators: ABS, inputs: [float32 qint8 qint16 int16 int32]}
  - {operators: CUMSUM NEG ZEROS_LIKE, inputs: [float32 int32 int64]}
  - {operators: SIGN, inputs: [float32 float64 int32]}
  - {operators: ATAN2, inputs: [float32 float64]}
  - {operators: BUCKETIZE, inputs: [float32 float64 int32 int64]}
  - operators: >-
      ADD_N POW SEGMENT_SUM UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_PROD
      UNSORTED_SEGMENT_SUM
    inputs: [float32 int32]
  - {operators: ADD MEAN MUL SUB SUM, inputs: [float32 qint8 quint8 qint16 int32 int64]}
  - {operators: ADD MUL SUM, inputs: [int16]}
  - {operators: MUL, inputs: [uint32 complex64]}
  - {operators: DIV, inputs: [float32 quint8 int32]}
  - {operators: SQUARED_DIFFERENCE, inputs: [float32 qint8 int32]}
  - {operators: FLOOR_DIV FLOOR_MOD, inputs: [float32 int8 int16 int32]}
  - {operators: FLOOR_MOD, inputs: [int64]}
  - {operators: BITWISE_XOR RIGHT_SHIFT, inputs: [int8 uint8 int16 uint16 int32 uint32]}
  - operators: EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL
    inputs: [float32 int8* uint8* int32 int64]
  - {operators: EQUAL GREATER_EQUAL LESS, inputs: [int16*]}
  - {operators: EQUAL NOT_EQUAL, inputs: [bool]}
  - {operators: EQUAL NOT_EQUAL, inputs: [string, string], rank: 4}
  - {operators: ARG_MAX ARG_MIN, inputs: [float32 int8* uint8* int32 bool]}
  - {operators: REDUCE_PROD, inputs: [float32 int8* uint8 int16* int32 int64]}
  - operators: >-
      BATCH_TO_SPACE_ND CONCATENATION GATHER GATHER_ND MATRIX_SET_DIAG MAXIMUM MINIMUM MIRROR_PAD
      PACK REDUCE_MAX REDUCE_MIN REVERSE_V2 SPACE_TO_BATCH_ND SPLIT_V TOPK_V2 UNIQUE
    inputs: [float32 int8* uint8* int16* int32 int64]
  - {operators: CONCATENATION GATHER GATHER_ND REVERSE_V2, inputs: [bool]}
  - {operators: MATRIX_DIAG, inputs: [float32 int8 uint8 int16 qint16 int32 int64]}
  - {operators: CONCATENATION PACK, inputs: [uint32]}
  - {operators: GATHER, inputs: [string], rank: 1}
  - {operators: GATHER_ND, inputs: [string]}
  - {operators: PAD PADV2, inputs: [float32 int8* uint8* int16* int32 int64 bool], rank: 5}
  - {operators: TRANSPOSE, inputs: [float32 int8* uint8* int16* int32 int64 bool], rank: 6}
  - operators: SLICE STRIDED_SLICE
    inputs: [float32 int8* uint8* int16* int32 uint32 int64 bool string]
    rank: 5
  - {operators: SELECT SELECT_V2, inputs: [bool, float32 int8* uint8* int16* int32 uint32 int64 bool]}
  - {operators: UNPACK, inputs: [float32 int8* uint8* int16* int32 bool]}
  - {operators: SPLIT, inputs: [int32, float32 int8* uint8* int16* int32]}
  - {operators: TILE, inputs: [float32 int8* uint8* int32 int64 bool string]}
  - {operators: DEPTH_TO_SPACE SPACE_TO_DEPTH, inputs: [float32 int8* uint8* int32 int64]}
  - {operators: RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR, inputs: [float32 int8* uint8* int16*]}
  - {operators: REVERSE_SEQUENCE, inputs: [float32 uint8* int16* int32 int64]}
  - {operators: WHERE, inputs: [float32 int8 uint8 int32 uint32 int64 bool]}
  - {operators: DYNAMIC_UPDATE_SLICE, inputs: [float32 float16 int8* int16* int32 int64 bool]}
  - {operators: FILL, result: float32 float16 int8* int16* int32 int64 bool string}
  - {operators: ONE_HOT SCATTER_ND, result: float32 int8* uint8* int32 int64 bool}
  - operators: BROADCAST_TO READ_VARIABLE
    result: float32 float16 float64 int8* uint8* int16* uint16 int32 uint32 int64 uint64 bool complex64
  - operators: CAST
    inputs: [&cast float32 float16 float64 int8* uint8* int16* uint16 int32 uint32 int64 bool complex64]
    result: *cast
  - {operators: QUANTIZE, inputs: [float32], result: qint8 quint8 qint16 cint8 cuint8 cint16}
  - {operators: QUANTIZE, inputs: [qint8 quint8], result: qint8 quint8}
  - {operators: QUANTIZE, inputs: [qint16 int32], result: qint8 qint16}
  - {operators: QUANTIZE, inputs: [qint16], result: int32}
  - {operators: DEQUANTIZE, inputs: [float16 qint8 quint8 qint16 cint8 cuint8]}
  - {operators: DENSIFY, inputs: [float32 float16 int8*]}
  - {operators: EMBEDDING_LOOKUP, inputs: [int32, float32 int8* uint8 quint8]}
  # Old converters stored the signed weights of a hybrid layer as uint8.
  - {operators: CONV_2D FULLY_CONNECTED, inputs: [float32, float32 int8* uint8 quint8]}
  - {operators: FULLY_CONNECTED, inputs: [float32, int4*]}
  - {operators: FULLY_CONNECTED, inputs: [qint8, qint4]}
  - {operators: CONV_2D DEPTHWISE_CONV_2D, inputs: [qint8, qint4 cint4]}
  - {operators: CONV_2D FULLY_CONNECTED, inputs: [qint8 qint16, qint8 cint8]}
  - {operators: CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED, inputs: [quint8, quint8]}
  - {operators: DEPTHWISE_CONV_2D, inputs: [float32, float32 qint8 cint8]}
  - {operators: DEPTHWISE_CONV_2D, inputs: [qint8, qint8 cint8]}
  - {operators: DEPTHWISE_CONV_2D, inputs: [qint16, qint8 cint8, int64]}
  - {operators: TRANSPOSE_CONV, inputs: [int32, float32, float32]}
  - {operators: TRANSPOSE_CONV, inputs: [int32, quint8, quint8]}
  - {operators: TRANSPOSE_CONV, inputs: [int32, qint8 cint8, qint8 qint16]}
  - {operators: CONV_3D, inputs: [float32, float32]}
  - {operators: BATCH_MATMUL, inputs: [float32, float32 int8 qint8], rank: 5}
  - {operators: BATCH_MATMUL, inputs: [qint8, qint8], rank: 5}
  - {operators: BATCH_MATMUL, inputs: [int8, int8], result: int32, rank: 5}
  - {operators: BATCH_MATMUL, inputs: [qint16, qint16], rank: 5}
  - operators: >-
      BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN LSTM RNN SVDF
      UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN
    inputs: [float32 int8* uint8*, float32 int8 qint8 uint8 quint8]
  # These have no kernel of their own: see native/operators/in_float.cc.
  - operators: >-
      COS ELU GELU HARD_SWISH LOG LOG_SOFTMAX NEG RELU_0_TO_1 RELU_N1_TO_1 RSQRT SIN SQRT SQUARE
    inputs: [&steps qint8 qint16]
    result: *steps
    in_float: true
  - {operators: DIV PRELU, inputs: [*steps, *steps], result: *steps, in_float: true}
  - {operators: SQUARED_DIFFERENCE, inputs: [qint16, qint16], result: qint16, in_float: true}
  # Its kernel counts each small term as exp(-10), which adds up in a long row.
  - {operators: SOFTMAX, inputs: [qint16], result: qint16, in_float: true}
  - {operators: DEPTH_TO_SPACE SPACE_TO_DEPTH TILE, inputs: [qint16], result: qint16, in_float: true}
  - {operators: ARG_MAX ARG_MIN, inputs: [qint16], result: int32 int64, in_float: true}
  - operators: GREATER LESS_EQUAL NOT_EQUAL
    inputs: [qint16, qint16]
    result: bool
    in_float: true
  - operators: EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL
    inputs: [float16, float16]
    result: bool
    in_float: true
  - {operators: ADD DIV MUL SUB, inputs: [float16, float16], result: float16, in_float: true}
  - operators: CONCATENATION COS GATHER GELU LOGISTIC SIN SOFTMAX TANH UNPACK
    inputs: [float16]
    result: float16
    in_float: true
  - {operators: SLICE, inputs: [&small float16 int4 qint4], result: *small, rank: 5, in_float: true}
  - {operators: TRANSPOSE, inputs: [*small], result: *small, rank: 6, in_float: true}
  - operators: CONCATENATION DYNAMIC_UPDATE_SLICE GATHER
    inputs: [int4 qint4]
    result: int4 qint4
    in_float: true
  - {operators: CAST, inputs: [int2 int4], result: float32, in_float: true}
  - {operators: QUANTIZE, inputs: [float32], result: qint4, in_float: true}
  - {operators: QUANTIZE, inputs: [qint4], result: *steps, in_float: true}
  - operators: DEQUANTIZE GATHER
    inputs: [&packed qint2 cint2 bint2 qint4 cint4 bint4]
    result: float32
    in_float: true
  - {operators: EMBEDDING_LOOKUP, inputs: [int32, *packed], result: float32, in_float: true}
  - {operators: FULLY_CONNECTED, inputs: [float32, *packed], result: float32, in_float: true}
  - operators: BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D
    inputs: [float32, &narrow qint2 cint2 qint4 cint4]
    result: float32
    rank: 5
    in_float: true
  - operators: BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D
    inputs: [*steps, *narrow]
    result: *steps
    rank: 5
    in_float: true
  - {operators: FULLY_CONNECTED, inputs: [*steps, *narrow], result: *steps, in_float: true}
  - {operators: DEPTHWISE_CONV_2D, inputs: [qint16, qint8 cint8], result: qint16, in_float: true}
  - {operators: BATCH_MATMUL, inputs: [float32, cint8], result: float32, rank: 5, in_float: true}
  - {operators: BATCH_MATMUL, inputs: [*steps, qint8 cint8], result: *steps, rank: 5, in_float: true}
  - operators: TRANSPOSE_CONV
    inputs: [int32, qint4 cint4 qint8 cint8, float32]
    result: float32
    in_float: true
  - {operators: TRANSPOSE_CONV, inputs: [int32, qint4 cint4, *steps], result: *steps, in_float: true}
python:
  name: _pywrap_tensorflow_interpreter_wrapper
  versions: {"3.9": bullseye}
  # A module that is compiled against NumPy 2 also loads with NumPy 1.
  headers: {trixie: [python3-numpy-dev]}
  numpy: "1.19"
  files:
    interpreter.py: tensorflow/lite/python/interpreter.py
    metrics_interface.py: tensorflow/lite/python/metrics/metrics_interface.py
    metrics_portable.py: tensorflow/lite/python/metrics/metrics_portable.py
pruning:
  tensor_parser: tensorflow/lite/core/interpreter_builder.cc
  visitors: [forge/delegate/lowering.cc]
  stubs:
    tensorflow/lite/delegates/nnapi/nnapi_delegate.cc: tensorflow/lite/delegates/nnapi/nnapi_delegate_disabled.cc
merging:
  shared_macros:
    - EIGEN_MAX_ALIGN_BYTES
    - EIGEN_MPL2_ONLY
    - EIGEN_NEON_GEBP_NR
    - TFLITE_BUILD_WITH_XNNPACK_DELEGATE
    - TFLITE_WITH_RUY
    - XNNPACK_DELEGATE_ENABLE_QS8
    - XNNPACK_DELEGATE_ENABLE_QU8
    - XNN_LOG_LEVEL
    - XNN_MAX_UARCH_TYPES
  alone:
    # It overrides a weak symbol.
    - tensorflow/lite/tflite_with_xnnpack_optional.cc
    # It defines NumPy's table of functions, with a macro that must come before any header.
    - tensorflow/lite/python/interpreter_wrapper/numpy.cc
    # They rename Eigen's namespace with a macro, which must come before any of its headers.
    - tensorflow/lite/kernels/conv.cc
    - tensorflow/lite/kernels/eigen_support.cc
    # It is compiled once for each instruction set.
    - forge/delegate/kernels.cc
    # Each of these defines a private name that another file of its unit defines too.
    - "*/absl/strings/numbers.cc"
    - "*/absl/time/time.cc"
    - "*/cctz/src/time_zone_posix.cc"
    - "*/gpu/common/selectors/special_selector.cc"
    - "*/gpu/common/task/gpu_operation.cc"
    - "*/gpu/common/task/util.cc"
    - "*/gpu/common/tasks/fully_connected.cc"
    - "*/gpu/common/tasks/max_unpooling.cc"
    - "*/gpu/common/tasks/reshapex4.cc"
    - "*/gpu/common/tasks/special/fc_fc_add.cc"
    - "*/gpu/common/tasks/special/thin_pointwise_fuser.cc"
    - "*/gpu/common/workgroup_selection.cc"
    - tensorflow/lite/core/model_builder.cc
    - tensorflow/lite/kernels/hashtable_lookup.cc
  units:
    kernel-support: ["tensorflow/lite/kernels/internal/*"]
    # The hashtable kernels share private names, so each joins another unit.
    kernels-1: ["tensorflow/lite/kernels/[a-c]*", tensorflow/lite/kernels/hashtable_import.cc]
    kernels-2: ["tensorflow/lite/kernels/[d-l]*"]
    kernels-3: ["tensorflow/lite/kernels/[m-r]*", tensorflow/lite/kernels/hashtable_size.cc]
    kernels-4: ["tensorflow/lite/kernels/*"]
    gpu-tasks: ["tensorflow/lite/delegates/gpu/common/tasks/*"]
    gpu-cl: ["tensorflow/lite/delegates/gpu/cl/*"]
    gpu: ["tensorflow/lite/delegates/gpu/*"]
    runtime:
      - "tensorflow/lite/*"
      - tensorflow/lite/kernels/assign_variable.cc
      - tensorflow/lite/kernels/kernel_util.cc
      - tensorflow/lite/kernels/read_variable.cc
      - tensorflow/lite/kernels/var_handle.cc
      - tensorflow/lite/delegates/xnnpack/quantization_util.cc
    # Code that runs once before the first inference, or that only measures inference.
    set-up:
      - "tensorflow/lite/core/acceleration/*"
      - "tensorflow/lite/core/api/flatbuffer_conversions.cc"
      - "tensorflow/lite/core/async/*"
      - tensorflow/lite/core/interpreter_builder.cc
      - "tensorflow/lite/delegates/*"
      - "tensorflow/lite/nnapi/*"
      - tensorflow/lite/optional_debug_tools.cc
      - "tensorflow/lite/profiling/*"
      - tensorflow/lite/simple_memory_arena_debug_dump.cc
      - tensorflow/lite/tools/model_loader.cc
    # These files have a different macro that is also named TFLITE_LOG.
    tools: ["tensorflow/lite/tools/*", "tensorflow/lite/delegates/utils/experimental/*"]
    # A selective build rewrites the registry, and a small unit keeps that recompilation short.
    registry:
      - tensorflow/lite/core/create_op_resolver_with_builtin_ops.cc
      - tensorflow/lite/core/kernels/register.cc
    delegate: ["forge/delegate/*"]
    python: ["tensorflow/lite/python/*", "forge/python/binding/*"]
    ruy: ["forge/repos/ruy/ruy/*"]
    ruy-neon: ["forge/repos/ruy/neon/*"]
    abseil: ["forge/repos/com_google_absl/*"]
  options:
    runtime: [-O2, -fno-exceptions, -DFARMHASH_NO_CXX_STRING]
    set-up: &once [-O1, -fno-exceptions, -DFARMHASH_NO_CXX_STRING]
    tools: *once
    registry: *once
    delegate: [-Os]
    python: [-Os]
    abseil: [-O1, -DNOMINMAX]
