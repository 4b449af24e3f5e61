// The part of TensorFlow's logging that its tests use. The real one needs nsync and ml_dtypes.
#pragma once

#include <cstdlib>
#include <iostream>

namespace hooks {

enum Severity { INFO, WARNING, ERROR, FATAL };

struct LogLine {
  Severity severity;

  std::ostream& stream() { return std::cerr; }
  ~LogLine() {
    std::cerr << "\n";
    if (severity == FATAL) std::abort();
  }
};

}  // namespace hooks

#define LOG(severity) \
  ::hooks::LogLine{::hooks::severity}.stream() << __FILE__ ":" << __LINE__ << ": "
#define CHECK(condition) \
  while (!(condition)) LOG(FATAL) << "Check failed: " #condition " "
// Death tests match this text.
#define CHECK_OP(a, op, b) \
  while (!((a)op(b))) LOG(FATAL) << "Check failed: " #a " " #op " " #b " "
#define CHECK_EQ(a, b) CHECK_OP(a, ==, b)
#define CHECK_NE(a, b) CHECK_OP(a, !=, b)
#define CHECK_LT(a, b) CHECK_OP(a, <, b)
#define CHECK_LE(a, b) CHECK_OP(a, <=, b)
#define CHECK_GT(a, b) CHECK_OP(a, >, b)
#define CHECK_GE(a, b) CHECK_OP(a, >=, b)
