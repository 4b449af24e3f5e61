# Every test of TensorFlow's that scripts/upstream_tests.py leaves out or expects to fail.
# docs/correctness.md describes the keys.
- reason: The operator is in TensorFlow's `custom_ops` library, which no product contains.
  not_built:
    - kernels/atan2_custom_test.cc
    - kernels/irfft2d_test.cc
    - kernels/multinomial_test.cc
    - kernels/pooling3d_test.cc
    - kernels/random_standard_normal_custom_test.cc
    - kernels/random_uniform_custom_test.cc
    - kernels/roll_test.cc
    - kernels/sign_custom_test.cc
    - kernels/table_test.cc
    - kernels/unidirectional_sequence_gru_test.cc
- reason: A library with ruy has no Eigen thread pool.
  not_built: [kernels/eigen_support_test.cc]
- reason: It tests the options of TensorFlow's test harness, and runs no code of the library.
  not_built:
    - kernels/acceleration_test_util_internal_test.cc
    - kernels/test_delegate_providers_test.cc
- reason: TensorFlow disables it.
  not_run: ["*.DISABLED_*"]
- reason: >-
    Together these build 885,000 models, which takes hours under qemu. Each runs a hundredth of its
    shapes.
  sampled: ["*/add_test/*MultiDimBroadcastSubshard?"]
- reason: The node is refused as the test expects, but with the operand table's message.
  failed:
    - "*/pad_test/Pad*OpTest.Int*PaddingToo*Dimensions"
    - "*/strided_slice_test/*.UnsupportedInputSize"
    - "*/transpose_test/TransposeTest.Test7DInputTensor"
- reason: It expects an error at the first inference, and the node is refused at load.
  failed: ["*/zeros_like_test/ZerosLikeOpModel.InvalidTypeTest"]
- reason: Strings of over four axes are refused at load, since the kernel aborts if they broadcast.
  failed: ["*/comparisons_test/ComparisonsTest.*EqualString"]
- reason: It expects an error for a RELU6 whose limit lies far outside the type. That limit is now clamped.
  failed: ["*/kernel_util_test/QuantizationParamsTest.ActivationRangeQuantizedOverflow"]
- reason: >-
    They expect an error from a weights cache that is used before it is finalized, or shared
    after a hard finalization. forge's cache works in both cases.
  failed:
    - "xnnpack/weights_cache_test/*.InvokeBeforeFinalization"
    - "xnnpack/weights_cache_test/*.HardFinalization"
- reason: It expects an error from a node whose result is empty. Such a node is no longer run.
  failed: ["*/where_test/*.ScalarValueFail"]
- reason: They never set their bias, and expect zeros. A product over an empty axis now adds its bias.
  not_run: ["*/fully_connected_test/*.FilterWithZeroSecondDimension*"]
