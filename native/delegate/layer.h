// A node with weights: chooses the number format of its products, and converts to and from it.
#ifndef FORGE_DELEGATE_LAYER_H_
#define FORGE_DELEGATE_LAYER_H_

#include "forge/delegate/product.h"

namespace tflite::forge::delegate {

class Layer {
 public:
  struct Operands {
    int input, weights, bias, output;
    // The axis of the weights that holds the output channels.
    int axis;
    Range range;
  };

  // Chooses among kFloat, kInt8 and kUint8, as far as the operands allow.
  Layer(Lowering& lowering, const Operands& operands, bool only_float = false);

  // Also considers the formats that only matrix products have, and converts the input. `part` is
  // the size of an image, or of a row if `by_row`.
  void PrepareProducts(size_t depth, size_t part, bool by_row);
  // Makes `emit` compute the output. It is given an array of the format's own results, or floats.
  void Define(size_t columns, Lowering::Emit emit) const;
  void Multiply(Window window, const Filter& filter, const Value& out,
                const Epilogue& epilogue) const;

  Lowering& lowering;
  Operands operands;
  Weights weights;
  Gemm::Format format = Gemm::kFloat;
  Channels channels;

 private:
  // The scale of each channel's weights, if they can be multiplied as integers.
  std::vector<float> scales_;
  Value in_;
  Ref quantization_;
  bool by_row_ = false, splits_int16_ = false;
};

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_LAYER_H_
