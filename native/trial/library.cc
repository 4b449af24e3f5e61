// Needs the C++ library's headers and runtime, and the 64-bit atomics that TFLite uses.
#include <atomic>
#include <memory>

std::atomic<long long> trial_total;

extern "C" __attribute__((visibility("default"))) long long* Trial(int value) {
  std::unique_ptr<long long> sum(new long long(trial_total += value));
  return sum.release();
}
