// TensorFlow Lite's public API for the XNNPACK delegate.
#include "forge/delegate/partition.h"
#include "forge/delegate/support.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "tensorflow/lite/kernels/cpu_backend_context.h"
#include "tensorflow/lite/minimal_logging.h"

// The delegates that are given one share their packed weights. It never needs finalizing.
struct TfLiteXNNPackDelegateWeightsCache {
  std::shared_ptr<tflite::forge::delegate::WeightsCache> shared =
      std::make_shared<tflite::forge::delegate::WeightsCache>();
};

namespace tflite::forge::delegate {
namespace {

const Kernels* BestKernels() {
  const xnn_hardware_config* hardware = xnn_init_hardware_config();
  if (!hardware) return nullptr;
#if defined(__x86_64__)
  if (hardware->use_x86_avx512skx) return &kAvx512Kernels;
  if (hardware->use_x86_avx2 && hardware->use_x86_fma3) return &kAvx2Kernels;
#endif
  return &kBaselineKernels;
}

bool HasHalfArithmetic() {
#if defined(__x86_64__)
  // XNNPACK emulates it there, which lets a PC show what half precision does to a model.
  return xnn_init_hardware_config()->use_x86_avx2;
#else
  return xnn_init_hardware_config()->use_arm_neon_fp16_arith;
#endif
}

struct Delegate {
  TfLiteDelegate base = {};
  TfLiteXNNPackDelegateOptions options;
  std::shared_ptr<WeightsCache> cache;
  // Either the interpreter's, or `own_pool`.
  pthreadpool_t pool = nullptr;
  std::unique_ptr<pthreadpool, void (*)(pthreadpool_t)> own_pool = {nullptr, pthreadpool_destroy};
  Workspace workspace;
  // That of the subgraph which is being delegated.
  std::shared_ptr<Setting> setting;

  static Delegate& Of(TfLiteDelegate* base) { return *static_cast<Delegate*>(base->data_); }
};

Partition& PartitionOf(TfLiteNode* node) { return *static_cast<Partition*>(node->user_data); }

TfLiteRegistration PartitionKernel() {
  TfLiteRegistration kernel = {};
  kernel.custom_name = "TfLiteXNNPackDelegate";
  kernel.version = 2;
  kernel.init = [](TfLiteContext*, const char* buffer, size_t) -> void* {
    const auto& parameters = *reinterpret_cast<const TfLiteDelegateParams*>(buffer);
    Delegate& delegate = Delegate::Of(parameters.delegate);
    return new Partition(delegate.setting, delegate.workspace, delegate.pool, parameters);
  };
  kernel.free = [](TfLiteContext*, void* partition) { delete static_cast<Partition*>(partition); };
  kernel.prepare = [](TfLiteContext*, TfLiteNode* node) { return PartitionOf(node).Prepare(); };
  kernel.invoke = [](TfLiteContext*, TfLiteNode* node) { return PartitionOf(node).Invoke(); };
  return kernel;
}

TfLiteStatus ReplaceNodes(TfLiteContext* context, TfLiteDelegate* base) {
  Delegate& delegate = Delegate::Of(base);
  const uint32_t flags = delegate.options.flags;
  const bool halves = kFloatModels && flags & TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16;
  if (halves && !HasHalfArithmetic()) {
    TF_LITE_KERNEL_LOG(context,
                       "failed to create XNNPACK runtime: this processor has no FP16 arithmetic");
    return kTfLiteError;
  }
  delegate.setting = std::make_shared<Setting>(Setting{context, delegate.cache, halves, {}, {}});
  const std::vector<int> chosen = ChooseNodes(*delegate.setting, flags);
  TfLiteIntArray* nodes = TfLiteIntArrayCreate(chosen.size());
  std::copy(chosen.begin(), chosen.end(), nodes->data);
  const TfLiteStatus status =
      context->ReplaceNodeSubsetsWithDelegateKernels(context, PartitionKernel(), nodes, base);
  TfLiteIntArrayFree(nodes);
  delegate.setting = nullptr;
  return status;
}

}  // namespace
}  // namespace tflite::forge::delegate

using tflite::forge::delegate::Delegate;

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault() {
  return {0, TFLITE_XNNPACK_DELEGATE_FLAG_QS8 | TFLITE_XNNPACK_DELEGATE_FLAG_QU8, nullptr, false};
}

TfLiteDelegate* TfLiteXNNPackDelegateCreateWithThreadpool(
    const TfLiteXNNPackDelegateOptions* options, TfLiteContext* context) {
  using namespace tflite::forge::delegate;
  static const bool is_supported = (kernels = BestKernels());
  if (!is_supported) return nullptr;
  auto* delegate = new Delegate;
  delegate->options = options ? *options : TfLiteXNNPackDelegateOptionsDefault();
  const TfLiteXNNPackDelegateWeightsCache* cache = delegate->options.weights_cache;
  delegate->cache = cache ? cache->shared : std::make_shared<WeightsCache>();
  if (context)
    delegate->pool = tflite::CpuBackendContext::GetFromContext(context)->get_xnnpack_threadpool();
  if (!delegate->pool && delegate->options.num_threads > 1) {
    delegate->own_pool.reset(delegate->pool = pthreadpool_create(delegate->options.num_threads));
  }
  delegate->base.data_ = delegate;
  delegate->base.Prepare = ReplaceNodes;
  delegate->base.flags =
      kTfLiteDelegateFlagsAllowDynamicTensors | kTfLiteDelegateFlagsPerOperatorProfiling;
  TFLITE_LOG_PROD_ONCE(tflite::TFLITE_LOG_INFO,
                       "Created TensorFlow Lite XNNPACK delegate for CPU.");
  return &delegate->base;
}

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options) {
  return TfLiteXNNPackDelegateCreateWithThreadpool(options, nullptr);
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) {
  if (delegate) delete &Delegate::Of(delegate);
}

void* TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate* delegate) {
  return delegate ? Delegate::Of(delegate).pool : nullptr;
}

int TfLiteXNNPackDelegateGetFlags(TfLiteDelegate* delegate) {
  return delegate ? Delegate::Of(delegate).options.flags : 0;
}

TfLiteXNNPackDelegateWeightsCache* TfLiteXNNPackDelegateWeightsCacheCreate() {
  return new TfLiteXNNPackDelegateWeightsCache;
}

TfLiteXNNPackDelegateWeightsCache* TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t) {
  return new TfLiteXNNPackDelegateWeightsCache;
}

bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(TfLiteXNNPackDelegateWeightsCache*) {
  return true;
}

bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(TfLiteXNNPackDelegateWeightsCache*) {
  return true;
}

void TfLiteXNNPackDelegateWeightsCacheDelete(TfLiteXNNPackDelegateWeightsCache* cache) {
  delete cache;
}
