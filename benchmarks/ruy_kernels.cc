// Repeats one product on ruy's NEON path. Usage: ruy_kernels TYPE ROWS DEPTH COLUMNS CACHED REPEATS
#include <cstdint>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

#include "ruy/ruy.h"

template <typename T, typename Sum>
void Multiply(int rows, int depth, int cols, bool is_cached, int repeats) {
  std::vector<T> weights(rows * depth, 3), inputs(depth * cols, 2), results(rows * cols);
  std::vector<Sum> bias(rows, 1);
  ruy::Matrix<T> lhs, rhs, dst;
  ruy::MakeSimpleLayout(rows, depth, ruy::Order::kRowMajor, lhs.mutable_layout());
  ruy::MakeSimpleLayout(depth, cols, ruy::Order::kColMajor, rhs.mutable_layout());
  ruy::MakeSimpleLayout(rows, cols, ruy::Order::kColMajor, dst.mutable_layout());
  lhs.set_data(weights.data());
  rhs.set_data(inputs.data());
  dst.set_data(results.data());
  if (is_cached) lhs.set_cache_policy(ruy::CachePolicy::kAlwaysCache);
  ruy::MulParams<Sum, T> params;
  params.set_bias(bias.data());
  if constexpr (std::is_integral_v<T>) {
    rhs.set_zero_point(5);
    params.set_multiplier_fixedpoint(1 << 30);
    params.set_multiplier_exponent(-6);
  }
  ruy::Context context;
  while (repeats--) ruy::Mul(lhs, rhs, params, &context, &dst);
}

int main(int, char** arguments) {
  const auto number = [&](int at) { return std::atoi(arguments[at]); };
  const bool is_float = std::string(arguments[1]) == "float";
  const auto multiply = is_float ? Multiply<float, float> : Multiply<std::int8_t, std::int32_t>;
  multiply(number(2), number(3), number(4), number(5), number(6));
}
