#include "forge/delegate/plan.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "tensorflow/lite/core/api/profiler.h"

namespace tflite::forge::delegate {

constexpr size_t kCacheLine = 64, kHugePage = 2 << 20;
// Waking and joining a thread costs about as much as this many instructions.
constexpr double kLeastShare = 30000;
// Several chunks for each thread even out their speeds.
constexpr size_t kChunksPerThread = 4;

void Advise(const char* data, size_t bytes, int advice) {
  const uintptr_t page = getpagesize(), start = reinterpret_cast<uintptr_t>(data);
  const uintptr_t begin = RoundUp(start, page), end = (start + bytes) / page * page;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, advice);
}

Memory Allocate(size_t bytes) {
  // Huge pages take less time to get and to use. Only those that the data fills are asked for.
  const size_t alignment = bytes < kHugePage ? kCacheLine : kHugePage;
  void* data;
  if (bytes > PTRDIFF_MAX || posix_memalign(&data, alignment, bytes + kSpareBytes)) return nullptr;
  if (bytes >= kHugePage)
    Advise(static_cast<char*>(data), bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  std::memset(static_cast<char*>(data) + bytes, 0, kSpareBytes);
  return Memory(static_cast<char*>(data), std::free);
}

size_t Plan::Sharers(double instructions) const {
  return std::clamp<double>(instructions / kLeastShare, 1, threads_);
}

Ref Plan::Temporary(size_t bytes) {
  buffers_.emplace_back().bytes = bytes;
  return {&buffers_.back()};
}

Ref Plan::Tensor(int index) {
  const Ref ref = Temporary(0);
  Bind(ref, 0, index);
  return ref;
}

Ref Plan::Constant(const void* data) {
  const Ref ref = Temporary(0);
  ref.buffer->kind = Buffer::kConstant;
  ref.buffer->data = static_cast<char*>(const_cast<void*>(data));
  return ref;
}

char* Plan::Keep(Memory memory) {
  if (!memory) failure = "there is not enough memory for the weights";
  return kept_.emplace_back(std::move(memory)).get();
}

const void* Plan::KeepCopy(const void* data, size_t bytes) {
  char* copy = Keep(Allocate(bytes));
  return copy && bytes ? std::memcpy(copy, data, bytes) : copy;
}

void Plan::Add(std::initializer_list<Ref> touched, size_t units, double instructions, Work work) {
  if (!units) return;
  for (const Ref& ref : touched) {
    if (!ref) continue;
    ref.buffer->last = steps_.size();
    if (ref.buffer->first < 0) ref.buffer->first = steps_.size();
  }
  const size_t sharers = Sharers(instructions);
  const size_t chunks =
      sharers == 1 ? 1 : std::min<double>(instructions / kLeastShare / sharers, kChunksPerThread);
  steps_.push_back(
      {std::move(work), units, DivideUp(units, sharers * std::max<size_t>(chunks, 1)), origin});
}

void Plan::AllowInPlace(Ref in, Ref out) {
  const bool is_new = out.buffer->first + 1 == static_cast<int>(steps_.size());
  if (is_new && !in.offset && in.buffer->bytes == out.buffer->bytes) {
    out.buffer->predecessor = in.buffer;
  }
}

bool Plan::Bind(Ref ref, size_t bytes, int tensor) {
  Buffer& buffer = *ref.buffer;
  if (buffer.kind != Buffer::kTemporary || ref.offset || buffer.bytes != bytes) return false;
  buffer.kind = Buffer::kTensor;
  buffer.tensor = tensor;
  tensors_.push_back(&buffer);
  return true;
}

size_t Plan::Lay() {
  // A buffer that overwrites another lengthens that one's life, instead of getting its own place.
  std::vector<Buffer*> roots;
  for (Buffer& buffer : buffers_) {
    if (buffer.kind != Buffer::kTemporary || buffer.first < 0) continue;
    Buffer* before = buffer.predecessor;
    const bool inherits =
        before && before->kind == Buffer::kTemporary && before->last == buffer.first;
    buffer.predecessor = !inherits ? nullptr : before->predecessor ? before->predecessor : before;
    if (!inherits) roots.push_back(&buffer);
  }
  for (Buffer& buffer : buffers_) {
    Buffer* root = buffer.kind == Buffer::kTemporary ? buffer.predecessor : nullptr;
    if (root) root->last = std::max(root->last, buffer.last);
  }
  // The largest go first, each into the lowest gap. `placed` is in the order of the offsets.
  std::sort(roots.begin(), roots.end(), [](const Buffer* a, const Buffer* b) {
    return a->bytes != b->bytes ? a->bytes > b->bytes : a->first < b->first;
  });
  std::vector<Buffer*> placed;
  uint64_t total = 0;
  for (Buffer* buffer : roots) {
    uint64_t offset = 0;
    for (const Buffer* other : placed) {
      if (other->last < buffer->first || buffer->last < other->first) continue;
      if (offset + buffer->bytes <= other->offset) break;
      offset = std::max<uint64_t>(offset, RoundUp(other->offset + other->bytes, kCacheLine));
    }
    total = std::max(total, offset + buffer->bytes);
    if (total > PTRDIFF_MAX) return SIZE_MAX;
    buffer->offset = offset;
    const auto is_later = [&](const Buffer* other) { return other->offset > offset; };
    placed.insert(std::find_if(placed.begin(), placed.end(), is_later), buffer);
  }
  return total;
}

void Plan::RunStep(const Step& step) const {
  if (step.chunk >= step.units) return step.work(0, step.units, 0);
  const auto run_chunk = [](void* context, size_t thread, size_t number) {
    const Step& shared = *static_cast<const Step*>(context);
    const size_t begin = number * shared.chunk;
    shared.work(begin, std::min(begin + shared.chunk, shared.units), thread);
  };
  pthreadpool_parallelize_1d_with_thread(pool_, run_chunk, const_cast<Step*>(&step),
                                         DivideUp(step.units, step.chunk),
                                         PTHREADPOOL_FLAG_DISABLE_DENORMALS);
}

void Plan::Run(TfLiteContext* context, char* workspace) {
  if (workspace != workspace_) {
    workspace_ = workspace;
    for (Buffer& buffer : buffers_) {
      if (buffer.kind != Buffer::kTemporary) continue;
      buffer.data = workspace + (buffer.predecessor ? buffer.predecessor : &buffer)->offset;
    }
  }
  for (Buffer* buffer : tensors_) buffer->data = context->tensors[buffer->tensor].data.raw;
  auto* profiler = static_cast<Profiler*>(context->profiler);
  for (const Step& step : steps_) {
    if (profiler) {
      ScopedDelegateProfiledOperatorProfile event(profiler, step.origin.name, step.origin.node);
      RunStep(step);
    } else if (step.chunk >= step.units) {
      step.work(0, step.units, 0);
    } else {
      RunStep(step);
    }
  }
}

}  // namespace tflite::forge::delegate
