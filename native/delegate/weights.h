// Constant tensors, however they are stored, and the cache of their packed forms.
#ifndef FORGE_DELEGATE_WEIGHTS_H_
#define FORGE_DELEGATE_WEIGHTS_H_

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "forge/delegate/plan.h"
#include "forge/fixes/real_values.h"

namespace tflite::forge::delegate {

// The bytes of everything that a packed form depends on.
class Key {
 public:
  template <typename T>
  Key& Add(const T* values, size_t count) {
    bytes_.append(reinterpret_cast<const char*>(values), count * sizeof(T));
    return *this;
  }
  template <typename T>
  Key& Add(const std::vector<T>& values) {
    return Add(values.data(), values.size());
  }
  Key& Add(std::initializer_list<size_t> numbers) { return Add(numbers.begin(), numbers.size()); }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Large weights are packed in steps, so that they are never in memory twice.
constexpr size_t kPackingStep = 4 << 20;

// Gets the pages for the next step of `bytes`, in less time than a fault on each page takes.
void Populate(char* data, size_t bytes);

// Lets nodes, subgraphs and successive plans share packed weights. An entry lives only while a plan
// holds it. Its model is then alive too, so an address identifies its source.
class WeightsCache {
 public:
  // Calls `fill` unless the entry exists.
  Memory Find(const Key& key, size_t bytes, const std::function<void(char*)>& fill);

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<char>> entries_;
};

class Weights {
 public:
  // `described` gives the type and the scales. `stored` differs from it only if it is sparse.
  Weights(const TfLiteTensor* tensors, const TfLiteTensor& described, const TfLiteTensor& stored)
      : tensors_(tensors), tensor_(described), stored_(stored) {}

  TfLiteType type() const { return tensor_.type; }
  bool is_narrow() const { return type() == kTfLiteInt4 || type() == kInt2; }
  bool is_sparse() const { return stored_.sparsity; }
  // How many floats a sparse tensor stores. 0 for any other tensor.
  size_t SparseCount() const {
    if (!is_sparse()) return 0;
    return type() == kTfLiteFloat32   ? stored_.bytes / 4
           : type() == kTfLiteFloat16 ? stored_.bytes / 2
                                      : 0;
  }
  const Blocks* blocks() const { return BlocksOf(tensor_); }
  const uint16_t* block_scales() const { return tensors_[blocks()->scales].data.ui16; }
  // The zero point, if all share one.
  int zero() const { return tensor_.params.zero_point; }
  // A scale for each slice of `axis`. Empty unless the weights are quantized like that, with one
  // zero point.
  std::vector<float> ChannelScales(int axis) const;
  // Whether XNNPACK's int8 kernels can overflow on these weights. On ARM they add two products in
  // 16 bits, and assume that no channel has two weights of -128.
  bool MayOverflow(Plan& plan, WeightsCache& cache, int axis);

  // These read elements `start` to `start + count`.
  void ReadReals(size_t start, size_t count, float* to);
  // An int2 or int4 becomes an int8.
  void ReadBytes(size_t start, size_t count, char* to);
  const char* Data();

  Key Identity() const;
  // Drops the pages of a mapped file from memory. They come back if anything reads them again.
  void Release() const;

 private:
  const TfLiteTensor* tensors_;
  TfLiteTensor tensor_;
  const TfLiteTensor& stored_;
  std::shared_ptr<std::vector<char>> dense_;
};

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_WEIGHTS_H_
