// The table of kernels for one instruction set. FORGE_KERNELS names it.
#include "forge/delegate/kernels.h"

#include "forge/delegate/kernels_bytes.h"
#include "forge/delegate/kernels_elementwise.h"
#include "forge/delegate/kernels_products.h"
#include "forge/delegate/kernels_windows.h"

#ifndef FORGE_KERNELS
#define FORGE_KERNELS kBaselineKernels
#endif

namespace tflite::forge::delegate {

#define FORGE_COMMUTING(f) {BinaryRows<f, kNeither>, BinaryRows<f, kSecond>, nullptr}
#define FORGE_ORDERED(f) {BinaryRows<f, kNeither>, BinaryRows<f, kSecond>, BinaryRows<f, kFirst>}

const Kernels FORGE_KERNELS = {
    kLanes,
    kPanelRows,
    kPanelVectors * kLanes,
#if defined(__arm__)
    nullptr,
#else
    MultiplyFloats,
#endif
#if defined(__ARM_NEON)
    {MultiplyBytes<kInt8Weights>, MultiplyBytes<kInt4Weights>, MultiplyBytes<kBlockWeights>},
    SumBytes,
    SparseProduct,
#else
    {},
    nullptr,
    nullptr,
#endif
    ToWinograd,
    FromWinograd,
    FinishRows,
    {FORGE_COMMUTING(Add), FORGE_ORDERED(Sub), FORGE_COMMUTING(Mul), FORGE_ORDERED(Div),
     FORGE_COMMUTING(Min), FORGE_COMMUTING(Max), FORGE_COMMUTING(SquaredDifference),
     FORGE_ORDERED(Prelu)},
    {Each<Sigmoid, 2>, Each<Silu, 2>, Each<Gelu, 2>, Each<TanhGelu, 2>, Each<HardSwish, 4>,
     Each<Exp, 1>, Each<Sqrt, 1>, Each<Rsqrt, 1>, Each<Abs, 4>, Each<Neg, 4>, Each<Square, 4>},
    {Reduce<Add, kSum>, Reduce<Max, kLargest>, Reduce<Min, kSmallest>},
    Softmax,
    Interpolate,
    FromInt16,
    ToInt16,
    SplitInt16,
    Depthwise,
    Pool<Add, kSum>,
    Pool<Max, kLargest>,
    MaxPoolBytes<int8_t>,
    MaxPoolBytes<uint8_t>,
    CopyRuns,
};

}  // namespace tflite::forge::delegate
