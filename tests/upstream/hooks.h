// scripts/upstream_tests.py edits TensorFlow's tests to call these hooks. Every unit includes it.
#pragma once

#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

namespace tflite::impl {
class Interpreter;
}

namespace hooks {

// In place of std::random_device: a test gets the same numbers in every run.
struct Seeds {
  unsigned operator()();
};

// Upstream tests a delegate that is compiled with XNNPACK_DELEGATE_TEST_MODE. These two give the
// shipped delegate the same behaviour: it takes dynamic weights, and a node that it leaves to the
// built-in kernels fails the test, which would otherwise compare those kernels with themselves.
TfLiteDelegate* CreateDelegate(const TfLiteXNNPackDelegateOptions* options);
bool DelegateEveryNode(tflite::impl::Interpreter& interpreter, TfLiteDelegate* delegate);

// Whether the kernel tests run without the default delegate.
bool BuiltinOnly();

}  // namespace hooks
