#include "forge/delegate/weights.h"

#include <sys/mman.h>

#include <cstring>

#include "forge/delegate/microkernels.h"
#include "tensorflow/lite/allocation.h"

namespace tflite::forge::delegate {
namespace {

size_t Elements(const TfLiteIntArray& dims, int from = 0) {
  size_t count = 1;
  for (int axis = from; axis < dims.size; ++axis) count *= dims.data[axis];
  return count;
}

// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into
// blocks. A level lists either all its children, or only some. Entries out of range are ignored.
class Densifier {
 public:
  Densifier(const TfLiteTensor& sparse, size_t unit, std::vector<char>& dense)
      : sparse_(sparse), unit_(unit), dense_(dense), strides_(sparse.sparsity->dim_metadata_size) {
    const TfLiteSparsity& format = *sparse.sparsity;
    const size_t rank = sparse.dims->size, levels = strides_.size();
    for (size_t axis = 0; axis < std::min(rank, levels); ++axis) {
      strides_[axis] = Elements(*sparse.dims, axis + 1);
    }
    for (size_t level = rank; level < levels; ++level) {
      const size_t block = format.traversal_order->data[level];
      if (!format.block_map || block - rank >= size_t(format.block_map->size)) return;
      const size_t axis = format.block_map->data[block - rank];
      if (axis >= rank || block >= levels) return;
      strides_[block] = strides_[axis];
      strides_[axis] *= format.dim_metadata[level].dense_size;
    }
    Visit(0, 0, 0);
  }

 private:
  void Visit(size_t level, int node, size_t place) {
    if (level == strides_.size()) {
      if (place < dense_.size() / unit_ && size_t(node) < sparse_.bytes / unit_) {
        std::memcpy(&dense_[place * unit_], sparse_.data.raw + node * unit_, unit_);
      }
      return;
    }
    const TfLiteDimensionMetadata& axis = sparse_.sparsity->dim_metadata[level];
    const size_t number = sparse_.sparsity->traversal_order->data[level];
    const size_t stride = number < strides_.size() ? strides_[number] : 0;
    if (axis.format == kTfLiteDimDense) {
      for (int at = 0; at < axis.dense_size; ++at) {
        Visit(level + 1, node * axis.dense_size + at, place + at * stride);
      }
    } else if (node >= 0 && node + 1 < axis.array_segments->size) {
      const int end = std::min(axis.array_segments->data[node + 1], axis.array_indices->size);
      for (int child = std::max(axis.array_segments->data[node], 0); child < end; ++child) {
        Visit(level + 1, child, place + axis.array_indices->data[child] * stride);
      }
    }
  }

  const TfLiteTensor& sparse_;
  const size_t unit_;
  std::vector<char>& dense_;
  std::vector<size_t> strides_;
};

}  // namespace

void Populate(char* data, size_t bytes) {
  // MADV_POPULATE_WRITE, of Linux 5.14.
  if (bytes >= 32768) Advise(data, std::min(bytes, kPackingStep), 23);
}

Memory WeightsCache::Find(const Key& key, size_t bytes, const std::function<void(char*)>& fill) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<char>& entry = entries_[key.bytes()];
  Memory memory = entry.lock();
  if (memory || !(memory = Allocate(bytes))) return memory;
  Populate(memory.get(), bytes);
  fill(memory.get());
  entry = memory;
  return memory;
}

std::vector<float> Weights::ChannelScales(int axis) const {
  const TfLiteAffineQuantization* affine = AffineOf(tensor_);
  if (!affine) return {};
  const int channels = tensor_.dims->data[axis], count = affine->scale->size;
  if (count > 1 && (count != channels || affine->quantized_dimension != axis)) return {};
  for (int at = 0; at < affine->zero_point->size; ++at) {
    if (affine->zero_point->data[at] != zero()) return {};
  }
  std::vector<float> scales(channels);
  for (int at = 0; at < channels; ++at) scales[at] = affine->scale->data[count > 1 ? at : 0];
  return scales;
}

bool Weights::MayOverflow([[maybe_unused]] Plan& plan, [[maybe_unused]] WeightsCache& cache,
                          [[maybe_unused]] int axis) {
#ifdef __ARM_NEON
  if (type() != kTfLiteInt8) return false;
  const char* verdict = plan.Keep(cache.Find(Identity().Add({size_t(axis)}), 1, [&](char* found) {
    const size_t run = Elements(*tensor_.dims, axis + 1);
    std::vector<char> seen(tensor_.dims->data[axis]);
    const char *start = Data(), *end = start + Elements(*tensor_.dims);
    *found = false;
    for (const char* hit = start; hit < end && !*found; ++hit) {
      if (!(hit = static_cast<const char*>(std::memchr(hit, INT8_MIN, end - hit)))) break;
      *found = seen[(hit - start) / run % seen.size()]++;
    }
  }));
  return !verdict || *verdict;
#else
  return false;
#endif
}

const char* Weights::Data() {
  if (!is_sparse()) return tensor_.data.raw = stored_.data.raw;
  if (!dense_) {
    const size_t unit = type() == kTfLiteFloat32 ? 4 : type() == kTfLiteFloat16 ? 2 : 1;
    dense_ = std::make_shared<std::vector<char>>(Elements(*stored_.dims) * unit);
    Densifier(stored_, unit, *dense_);
  }
  return tensor_.data.raw = dense_->data();
}

void Weights::ReadReals(size_t start, size_t count, float* to) {
  const char* data = Data();
  if (type() == kTfLiteFloat32) {
    std::memcpy(to, data + start * sizeof(float), count * sizeof(float));
  } else if (kFloatModels && type() == kTfLiteFloat16 && count > 16) {
    // The microkernel would read past the end.
    const size_t most = count - 8;
    xnn_init_f16_to_f32_cvt_config()->ukernel(most * 2, data + start * 2, to, nullptr);
    forge::ReadReals(tensors_, tensor_, start + most, 8, to + most);
  } else {
    forge::ReadReals(tensors_, tensor_, start, count, to);
  }
}

void Weights::ReadBytes(size_t start, size_t count, char* to) {
  const char* data = Data();
  if (!is_narrow()) return void(std::memcpy(to, data + start, count));
  if (type() == kTfLiteInt4) {
    for (size_t at = 0; at < count; ++at) to[at] = Int4At(data, start + at);
  } else {
    for (size_t at = start; at < start + count; ++at)
      *to++ = int8_t(uint8_t(data[at / 4]) << (6 - at % 4 * 2)) >> 6;
  }
}

Key Weights::Identity() const {
  Key key;
  key.Add({reinterpret_cast<size_t>(stored_.data.raw), size_t(type()),
           reinterpret_cast<size_t>(stored_.sparsity)});
  key.Add(tensor_.dims->data, tensor_.dims->size);
  if (const TfLiteAffineQuantization* affine = AffineOf(tensor_)) {
    key.Add(affine->scale->data, affine->scale->size).Add(&affine->quantized_dimension, 1);
    key.Add(affine->zero_point->data, affine->zero_point->size);
  }
  if (blocks()) key.Add({reinterpret_cast<size_t>(block_scales()), size_t(blocks()->size)});
  return key;
}

void Weights::Release() const {
  const auto* file = static_cast<const Allocation*>(stored_.allocation);
  if (!file || file->type() != Allocation::Type::kMMap) return;
  const size_t offset = stored_.data.raw - static_cast<const char*>(file->base());
  if (offset < file->bytes()) Advise(stored_.data.raw, stored_.bytes, MADV_DONTNEED);
}

}  // namespace tflite::forge::delegate
