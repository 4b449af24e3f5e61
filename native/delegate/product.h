// The steps that multiply the windows of an image by a matrix.
#ifndef FORGE_DELEGATE_PRODUCT_H_
#define FORGE_DELEGATE_PRODUCT_H_

#include "forge/delegate/gemm.h"
#include "forge/delegate/window.h"

namespace tflite::forge::delegate {

// Each image of activations that are quantized by image has this many copies of its parameters,
// which is enough for every microkernel's rows.
constexpr size_t kParameterCopies = 16;

struct Product {
  Gemm gemm;
  Window window;
  Ref in;
  // The byte that stands for zero, unless `quantization` gives it.
  int zero = 0;
  Ref quantization = {};
  bool by_row = false;
  Ref weights = {};
  // The bytes between the weights of two images, if each has its own.
  size_t weights_stride = 0;
};

void AddProduct(Plan& plan, Product product, Ref out, const Epilogue& epilogue);

// Float convolutions of 3 x 3 with 16 multiplications for every 36.
bool SuitsWinograd(const Window& window, size_t columns);
void AddWinograd(Lowering& lowering, const Window& window, Ref in, Weights weights,
                 const std::vector<float>& bias, Ref out, const Epilogue& epilogue);

// Float pointwise convolutions whose weights are stored without their zeros.
bool SuitsSparse(const Window& window, const Weights& weights, size_t columns);
void AddSparse(Lowering& lowering, const Window& window, Ref in, Weights weights,
               const std::vector<float>& bias, Ref out, const Epilogue& epilogue);

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_PRODUCT_H_
