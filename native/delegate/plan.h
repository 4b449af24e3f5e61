// A list of steps that computes one partition for given shapes, and the memory that they use.
#ifndef FORGE_DELEGATE_PLAN_H_
#define FORGE_DELEGATE_PLAN_H_

#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "pthreadpool.h"
#include "tensorflow/lite/core/c/common.h"

namespace tflite::forge::delegate {

// Kernels may read this far past the end of an input.
constexpr size_t kSpareBytes = 16;

constexpr size_t DivideUp(size_t value, size_t by) { return (value + by - 1) / by; }
constexpr size_t RoundUp(size_t value, size_t to) { return DivideUp(value, to) * to; }

using Memory = std::shared_ptr<char>;

// Aligned to a cache line, with spare bytes. Null if there is not enough memory.
Memory Allocate(size_t bytes);

// Gives madvise's advice for the whole pages of a range.
void Advise(const char* data, size_t bytes, int advice);

struct Buffer {
  char* data = nullptr;
  size_t bytes = 0;
  enum { kTemporary, kTensor, kConstant } kind = kTemporary;
  int tensor = -1;
  // For a temporary: the steps that use it, its place in the workspace, and the buffer that it may
  // overwrite.
  int first = -1, last = -1;
  size_t offset = 0;
  Buffer* predecessor = nullptr;
};

// An address that is known only once the plan runs.
struct Ref {
  Buffer* buffer = nullptr;
  ptrdiff_t offset = 0;

  template <typename T = char>
  __attribute__((always_inline)) T* As() const {
    return reinterpret_cast<T*>(buffer->data + offset);
  }
  Ref operator+(ptrdiff_t bytes) const { return {buffer, offset + bytes}; }
  explicit operator bool() const { return buffer; }
};

// Does the units of work from `begin` to `end`, as thread number `thread`.
using Work = std::function<void(size_t begin, size_t end, size_t thread)>;

// The node that a step is charged to in a profile.
struct Origin {
  const char* name;
  int node;
};

class Plan {
 public:
  explicit Plan(pthreadpool_t pool) : pool_(pool), threads_(pthreadpool_get_threads_count(pool)) {}

  size_t threads() const { return threads_; }
  // Among how many threads work of about this many instructions is worth sharing.
  size_t Sharers(double instructions) const;

  Ref Temporary(size_t bytes);
  Ref Tensor(int index);
  Ref Constant(const void* data);
  // Keeps the memory for as long as the plan. Null memory fails the plan.
  char* Keep(Memory memory);
  // A kept copy.
  template <typename T>
  const T* Keep(const std::vector<T>& values) {
    return static_cast<const T*>(KeepCopy(values.data(), values.size() * sizeof(T)));
  }
  const void* KeepCopy(const void* data, size_t bytes);

  // Adds a step of `units` units, which takes about `instructions` in all.
  void Add(std::initializer_list<Ref> touched, size_t units, double instructions, Work work);
  // Lets the latest step write `out` over `in`, if no later step reads `in`.
  void AllowInPlace(Ref in, Ref out);
  // Makes a temporary the memory of a tensor. False if it is not a whole temporary of that size.
  bool Bind(Ref ref, size_t bytes, int tensor);

  // Places the temporaries, and returns the size of the workspace that they need.
  size_t Lay();
  void Run(TfLiteContext* context, char* workspace);

  Origin origin = {};
  // Why the plan could not be made, or its latest run failed.
  const char* failure = nullptr;

 private:
  struct Step {
    Work work;
    size_t units, chunk;
    Origin origin;
  };

  void RunStep(const Step& step) const;

  const pthreadpool_t pool_;
  const size_t threads_;
  std::deque<Buffer> buffers_;
  std::vector<Buffer*> tensors_;
  std::vector<Step> steps_;
  std::vector<Memory> kept_;
  char* workspace_ = nullptr;
};

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_PLAN_H_
