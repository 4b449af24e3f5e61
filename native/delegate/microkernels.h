// The kernels for this processor: XNNPACK's, through its configurations, and our own.
#ifndef FORGE_DELEGATE_MICROKERNELS_H_
#define FORGE_DELEGATE_MICROKERNELS_H_

#include "forge/delegate/kernels.h"
#include "xnnpack/config.h"
#include "xnnpack/hardware-config.h"
#include "xnnpack/microparams.h"
#include "xnnpack/pack.h"
#include "xnnpack/quantization.h"

namespace tflite::forge::delegate {

// Set when the first delegate is created.
inline const Kernels* kernels;

// A selective build whose models have no float tensor needs no kernel that only speeds those up.
#ifdef FORGE_NO_FLOAT_MODELS
constexpr bool kFloatModels = false;
#else
constexpr bool kFloatModels = true;
#endif

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_MICROKERNELS_H_
