// The entry point of both test programs, and the hooks.
#include <sys/time.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include <gtest/gtest.h>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/interpreter.h"
#include "tensorflow/lite/delegates/nnapi/acceleration_test_util.h"

namespace {

constexpr itimerval kCpuLimit = {{}, {15, 0}};
constexpr unsigned kSecondsUntilDeadlock = 3600;
unsigned next_seed;

class BeforeEachTest : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    next_seed = std::hash<std::string>()(std::string(test.test_suite_name()) + test.name());
    // A test that hangs dies like one that crashes.
    setitimer(ITIMER_PROF, &kCpuLimit, nullptr);
    alarm(kSecondsUntilDeadlock);
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new BeforeEachTest);
  return RUN_ALL_TESTS();
}

namespace hooks {

unsigned Seeds::operator()() { return next_seed++; }

bool DelegateEveryNode(tflite::Interpreter& interpreter, TfLiteDelegate* delegate) {
  if (interpreter.ModifyGraphWithDelegate(delegate) != kTfLiteOk) return false;
  for (int node : interpreter.execution_plan()) {
    const auto& [data, registration] = *interpreter.node_and_registration(node);
    if (data.delegate != delegate && registration.builtin_code != kTfLiteBuiltinCallOnce) {
      std::cerr << "The delegate did not take node " << node << "\n";
      return false;
    }
  }
  return true;
}

bool BuiltinOnly() { return std::getenv("BUILTIN_ONLY"); }

}  // namespace hooks

namespace tflite {

// TensorFlow's own needs RE2, and only tests with NNAPI call it.
std::optional<NnapiAccelerationTestParams> GetNnapiAccelerationTestParam(std::string) { return {}; }

}  // namespace tflite
