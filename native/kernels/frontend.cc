// Replaces two object files of Debian's ruy archives, which the linker then leaves out. Ours enable
// the NEON path in each context, and add a faster schedule for matrix-vector products.
#include "ruy/platform.h"

#if RUY_PLATFORM_NEON_32

#include <algorithm>
#include <cstdlib>
#include <new>

#include "ruy/context.h"
#include "ruy/context_get_ctx.h"
#include "ruy/frontend.h"
#include "ruy/prepare_packed_matrices.h"
#include "ruy/thread_pool.h"
#include "ruy/trmul.h"

namespace ruy {
namespace {

// Waking a thread costs more than it saves for fewer multiply-adds than this.
constexpr int kLeastWorkOfAThread = 1 << 15;
// Rows that are not prepacked are packed in small groups, and used while still in the CPU cache.
constexpr int kRowsPackedAtOnce = 16;

struct RowsTask : Task {
  RowsTask(TrMulParams* params, int start, int end) : params(params), start(start), end(end) {}

  void Run() override {
    const bool is_packed = params->is_prepacked[Side::kLhs];
    const int cols = params->packed_matrix[Side::kRhs].layout.cols;
    for (int row = start, next; row < end; row = next) {
      next = is_packed ? end : std::min(end, row + kRowsPackedAtOnce);
      if (!is_packed) params->RunPack(Side::kLhs, Tuning::kGeneric, row, next);
      params->RunKernel(Tuning::kGeneric, {row, 0}, {next, cols});
    }
  }

  TrMulParams* params;
  int start, end;
};

// A matrix times one strip reuses no weight, so there is nothing to gain from ruy's small blocks.
// Each thread takes one range of rows, and reads its weights sequentially.
void MultiplyByOneStrip(Ctx* ctx, TrMulParams* params) {
  const PMatLayout& lhs = params->packed_matrix[Side::kLhs].layout;
  if (!params->is_prepacked[Side::kRhs]) {
    params->RunPack(Side::kRhs, Tuning::kGeneric, 0, params->packed_matrix[Side::kRhs].layout.cols);
  }
  const std::int64_t worth = std::int64_t{lhs.rows} * lhs.cols / kLeastWorkOfAThread;
  if (worth < 2 || ctx->max_num_threads() < 2) return RowsTask(params, 0, lhs.cols).Run();

  const int strips = lhs.cols / lhs.kernel.cols;
  const int threads = std::min<std::int64_t>(worth, std::min(strips, ctx->max_num_threads()));
  const auto boundary = [&](int thread) {
    return static_cast<int>(std::int64_t{strips} * thread / threads) * lhs.kernel.cols;
  };
  RowsTask* tasks = ctx->GetMainAllocator()->Allocate<RowsTask>(threads);
  for (int thread = 0; thread < threads; ++thread) {
    new (tasks + thread) RowsTask(params, boundary(thread), boundary(thread + 1));
  }
  ctx->mutable_thread_pool()->Execute(threads, tasks);
}

}  // namespace

const Ctx* get_ctx(const Context* context) { return &context->ctx(); }

// The archives were built without NEON, and offer only the portable path unless told otherwise.
Ctx* get_ctx(Context* context) {
  Ctx* ctx = context->mutable_ctx();
  if (ctx->last_used_path() == Path::kNone && !std::getenv("RUY_PATHS")) {
    ctx->SetRuntimeEnabledPaths(kAllPaths);
  }
  return ctx;
}

void MulFrontEndFromTrMulParams(Ctx* ctx, TrMulParams* params) {
  PreparePackedMatrices(ctx, params);
  const PMatLayout& rhs = params->packed_matrix[Side::kRhs].layout;
  if (params->path == Path::kNeon && rhs.cols == rhs.kernel.cols) {
    MultiplyByOneStrip(ctx, params);
  } else {
    TrMul(ctx, params);
  }
  ctx->GetMainAllocator()->FreeAll();
}

}  // namespace ruy

#endif
