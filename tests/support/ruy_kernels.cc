// Compares ruy's NEON path with its portable path, on seeded random products.
// Usage: ruy_kernels SEED COUNT. It prints a line of totals, or the first wrong value.
#include <sys/mman.h>

#include <cfloat>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "ruy/ruy.h"

extern "C" {
#include "runner.h"
void fail(const char*, const char* format, ...) {
  std::printf("wrong: %s\n", format);
  std::exit(1);
}
}

namespace {

std::mt19937 generator;
int Between(int low, int high) { return low + generator() % (unsigned(high) - low + 1); }
bool OneIn(int count) { return generator() % count == 0; }
double worst_float_error = 0;
long values_compared = 0, values_unclamped = 0;

// A buffer that ends just before an inaccessible page, or starts just after one.
template <typename T>
class Guarded {
 public:
  explicit Guarded(int count) : size_((count * sizeof(T) + 4095) / 4096 * 4096 + 8192) {
    pages_ = static_cast<char*>(mmap(0, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages_ + 4096, size_ - 8192, PROT_READ | PROT_WRITE);
    data = OneIn(4) ? reinterpret_cast<T*>(pages_ + 4096)
                    : reinterpret_cast<T*>(pages_ + size_ - 4096) - count;
  }
  ~Guarded() { munmap(pages_, size_); }
  T* data;

 private:
  size_t size_;
  char* pages_;
};

template <typename T>
struct Operand {
  ruy::Matrix<T> matrix;
  int count;
  Guarded<T> values;

  Operand(int rows, int cols, ruy::Order usual) : count(Lay(rows, cols, usual)), values(count) {
    matrix.set_data(values.data);
    using Limits = std::numeric_limits<T>;
    // Draws any values, all but the lowest, or mostly the lowest, which is packed as -128.
    const int kind = Between(0, 2);
    for (int at = 0; at < count; ++at) {
      if constexpr (std::is_floating_point_v<T>) {
        values.data[at] = Between(-100000, 100000) / 33333.f;
      } else if constexpr (sizeof(T) == 4) {
        values.data[at] = generator();
      } else {
        const int value = Between(Limits::lowest() + (kind == 1), Limits::max());
        values.data[at] = kind == 2 && !OneIn(8) ? Limits::lowest() : value;
      }
    }
    if (sizeof(T) == 1 && !OneIn(3))
      matrix.set_zero_point(Between(Limits::lowest(), Limits::max()));
  }

  int Lay(int rows, int cols, ruy::Order order) {
    if (OneIn(4)) order = ruy::Transpose(order);
    ruy::MakeSimpleLayout(rows, cols, order, matrix.mutable_layout());
    const int line = matrix.layout().stride(), stride = line + (OneIn(3) ? Between(1, 5) : 0);
    matrix.mutable_layout()->set_stride(stride);
    return (rows * cols / line - 1) * stride + line;
  }
};

int Size(int most) { return OneIn(6) ? 1 : OneIn(2) ? Between(1, 20) : Between(1, most); }

template <typename Src, typename Accum, typename Dst>
void Try(const char* name, ruy::Context* context) {
  const bool large_vector = OneIn(12);
  const int rows = large_vector ? Between(250, 400) : Size(70);
  const int depth = large_vector ? Between(300, 520) : Size(130);
  const int cols = large_vector ? Between(1, 2) : Size(OneIn(4) ? 150 : 40);
  Operand<Src> lhs(rows, depth, ruy::Order::kRowMajor), rhs(depth, cols, ruy::Order::kColMajor);
  Operand<Dst> dst(rows, cols, ruy::Order::kColMajor);
  // ruy refuses this pair.
  if (sizeof(Src) == 1 && lhs.matrix.zero_point() == std::numeric_limits<Src>::lowest()) {
    rhs.matrix.set_zero_point(1);
  }
  if (OneIn(3)) lhs.matrix.set_cache_policy(ruy::CachePolicy::kAlwaysCache);

  ruy::MulParams<Accum, Dst> params;
  const bool by_column = OneIn(4);
  if (by_column) params.set_channel_dimension(ruy::ChannelDimension::kCol);
  const int channels = by_column ? cols : rows;
  Guarded<Accum> bias(channels), multipliers(channels);
  Guarded<int> exponents(channels);
  // Usually a scale that keeps results in range, and sometimes an extreme that ruy accepts.
  const int fitting = -std::ilogb(depth * 64 + 1) / 2 - (sizeof(Dst) == 1 ? 6 : -2);
  for (int at = 0; at < channels; ++at) {
    bias.data[at] = std::is_integral_v<Accum> ? Between(-50000, 50000) : Between(-99, 99) / 7.f;
    multipliers.data[at] = OneIn(8) ? 1 << 30 : Between(1 << 30, INT32_MAX);
    exponents.data[at] = OneIn(8) ? Between(-31, 5) : fitting + Between(-3, 1);
  }
  if (!OneIn(4)) params.set_bias(bias.data);
  if constexpr (sizeof(Dst) < 4) {
    if (OneIn(2)) {
      params.set_multiplier_fixedpoint_perchannel(multipliers.data);
      params.set_multiplier_exponent_perchannel(exponents.data);
    } else {
      params.set_multiplier_fixedpoint(multipliers.data[0]);
      params.set_multiplier_exponent(exponents.data[0]);
    }
  }
  if constexpr (!std::is_same_v<Dst, std::int32_t>) {
    if (OneIn(2)) {
      params.set_clamp_min(std::is_signed_v<Dst> ? Between(-100, 0) : Between(0, 60));
      params.set_clamp_max(Between(61, 127));
    }
  }

  // The gaps between the destination's lines must not change.
  std::vector<Dst> wanted(dst.values.data, dst.values.data + dst.count);
  ruy::Matrix<Dst> portable = dst.matrix;
  portable.set_data(wanted.data());
  context->set_max_num_threads(1);
  ruy::Mul<ruy::Path::kStandardCpp>(lhs.matrix, rhs.matrix, params, context, &portable);
  context->ClearPrepackedCache();

  const int threads = Between(1, 4);
  context->set_max_num_threads(threads);
  auto multiply = [&] { ruy::Mul(lhs.matrix, rhs.matrix, params, context, &dst.matrix); };
  auto call = +[](decltype(multiply)* it) { (*it)(); };
  const Condition dirty = {threads, OneIn(2) ? 0x5A5A5A5Au : 0xFFC3A5A5u, 0, 0};
  // The second run finds the packed weights in the cache.
  for (int run = 0; run < 2; ++run) call_library(&dirty, (void*)call, &multiply, nullptr, 0);
  context->ClearPrepackedCache();
  if (context->last_used_path() != ruy::Path::kNeon) fail("", "a new context does not use NEON");

  // Any order of summing rounds `depth` + 1 times, each by at most half an epsilon of this sum.
  const double bound = (depth + 1) * FLT_EPSILON * (depth * 3.001 * 3.001 + 15);
  for (int at = 0; at < dst.count; ++at) {
    const double error = std::fabs(double(dst.values.data[at]) - wanted[at]);
    if (std::is_floating_point_v<Dst>)
      worst_float_error = std::max(worst_float_error, error / bound);
    if (!(error <= (std::is_floating_point_v<Dst> ? bound : 0))) {
      std::printf("wrong: %s, %d x %d x %d on %d threads: value %d is %.9g, not %.9g\n", name, rows,
                  depth, cols, threads, at, double(dst.values.data[at]), double(wanted[at]));
      std::exit(1);
    }
    values_unclamped += params.clamp_min() < wanted[at] && wanted[at] < params.clamp_max();
  }
  values_compared += dst.count;
}

}  // namespace

int main(int, char** argv) {
  generator.seed(std::atoi(argv[1]));
  for (int left = std::atoi(argv[2]); left > 0; --left) {
    ruy::Context context;
    Try<std::int8_t, std::int32_t, std::int8_t>("int8", &context);
    Try<std::uint8_t, std::int32_t, std::uint8_t>("uint8", &context);
    Try<std::int8_t, std::int32_t, std::int16_t>("int8 to int16", &context);
    Try<std::uint8_t, std::int32_t, std::int16_t>("uint8 to int16", &context);
    Try<std::int8_t, std::int32_t, std::int32_t>("int8 to int32", &context);
    Try<float, float, float>("float", &context);
  }
  std::printf("%ld %ld %g\n", values_compared, values_unclamped, worst_float_error);
}
