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

// A node that the delegate leaves to the built-in kernels fails the test, which would otherwise
// compare those kernels with themselves.
bool DelegateEveryNode(tflite::impl::Interpreter& interpreter, TfLiteDelegate* delegate);

// Whether the kernel tests run without the default delegate.
bool BuiltinOnly();

}  // namespace hooks
