// Operations on ordinary arguments, for optimized builds under a host's floating-point flags. Each
// must agree with a plain formula in `double`, and raise nothing that hosts trap. tests/simd
// measures the elementary functions more finely.
#include <cfenv>
#include <complex>
#include <numbers>
#include <weft/autodiff.hpp>
#include <weft/nn.hpp>
#include <weft/random.hpp>

#include "expect.hpp"

namespace {

using namespace weft;
using host::expect;
using host::expect_all;
using std::numbers::pi;
using Floats = Tensor<float>;
using Numbers = std::vector<double>;
using Complex = std::complex<double>;

constexpr int count = 37;

/// `f()`, which must raise nothing. Under -ffast-math, compilers are free to.
auto quietly(const char* what, const auto& f) {
  std::feclearexcept(FE_ALL_EXCEPT);
  auto result = f();
  const int raised = std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  if (raised != 0 && !WEFT_FAST_MATH) {
    std::printf("%s raises %#x\n", what, static_cast<unsigned>(raised));
    ++host::failures;
  }
  return result;
}

Numbers tabulate(int size, const auto& f) {
  Numbers values;
  for (int i = 0; i < size; ++i) values.push_back(static_cast<double>(f(i)));
  return values;
}

template <class T = float>
Tensor<T> tensor_of(int size, const auto& f) {
  Tensor x = empty<T>(size);
  for (int i = 0; i < size; ++i) x.data()[i] = static_cast<T>(f(i));
  return x;
}

struct Row {
  const char* text;
  double low;
  double high;
  double (*formula)(double, double);
  Floats (*on_tensors)(const Floats&, const Floats&);
  float (*on_numbers)(float, float);
  Floats (*gradient)(const Floats&, const Floats&);
};

/// `x` goes from `low` to `high` in even steps, so through 0, and `y` from 1/4 to 5/2.
void check_row(const Row& row) {
  const Floats x =
      tensor_of(count, [&](int i) { return row.low + (row.high - row.low) * i / (count - 1); });
  const Floats y = tensor_of(count, [](int i) { return 0.25 + i * 7 % count / 16.0; });
  const auto near_x = [&](double step) {
    return tabulate(count, [&](int i) { return row.formula(x(i) + step, y(i)); });
  };
  const Numbers values = near_x(0);
  expect_all(row.text, quietly(row.text, [&] { return row.on_tensors(x, y); }), values);
  expect_all(
      row.text,
      quietly(row.text,
              [&] { return tensor_of(count, [&](int i) { return row.on_numbers(x(i), y(i)); }); }),
      values);

  const Floats slopes = quietly(row.text, [&] { return row.gradient(x, y); });
  const Numbers before = near_x(-1e-6);
  const Numbers after = near_x(1e-6);
  for (int i = 0; i < count; ++i) {
    const auto k = static_cast<std::size_t>(i);
    const double left = (values[k] - before[k]) / 1e-6;
    const double right = (after[k] - values[k]) / 1e-6;
    const bool smooth = std::abs(left - right) < 1e-3 * (1 + std::abs(left));
    if (smooth && !expect(row.text, slopes(i), (left + right) / 2, 1e-4)) return;
  }
}

template <class F>
Row row_of(const char* text, double low, double high, double (*formula)(double, double), F /*f*/) {
  return {text,
          low,
          high,
          formula,
          [](const Floats& x, const Floats& y) -> Floats { return F{}(x, y); },
          [](float x, float y) { return F{}(Fixed<float, 1>{x}, Fixed<float, 1>{y}).item(); },
          [](const Floats& x, const Floats& y) -> Floats {
            const Var<float> tracked(x);
            Var<float>(sum(F{}(tracked, y))).backward();
            return tracked.grad();
          }};
}

double soft(double x) { return x > 30 ? x : std::log1p(std::exp(x)); }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// clang-format off
#define ROW(low, high, ours, ...)                                                                 \
  check_row(row_of(#ours, low, high, [](double x, [[maybe_unused]] double y) -> double { return __VA_ARGS__; }, \
                   [](auto x, [[maybe_unused]] auto y) { return ours; }))
#define AS_IN_C(low, high, call) ROW(low, high, call, std::call)

void pointwise() {
  AS_IN_C(-9, 9, sin(x));
  AS_IN_C(-1.4, 1.4, tan(x));
  AS_IN_C(-0.9, 0.9, acos(x));
  AS_IN_C(-9, 9, atan2(x, y));
  AS_IN_C(-90, 90, tanh(x));
  AS_IN_C(-9, 9, hypot(x, y));
  AS_IN_C(0.1, 9, pow(x, y));
  AS_IN_C(-9, 9, erf(x));
  AS_IN_C(-9, 9, fmax(x, y));
  AS_IN_C(-9, 9, fmod(x, y));
  ROW(-9, 9, remainder(x, y), x - std::floor(x / y + 1e-12) * y);
  ROW(-9, 9, floor_divide(x, y), std::floor(x / y + 1e-12));
  ROW(-9, 9, div(x, y, {.rounding_mode = "trunc"}), std::trunc(x / y * (1 + 1e-12)));
  ROW(-4.5, 4.5, frac(x), x - std::trunc(x));
  ROW(-900, 900, round(x + y, {.decimals = -1}), std::round((x + y) / 10) * 10);
  ROW(-9, 9, lerp(x, 3, y), x + y * (3 - x));
  ROW(-9, 9, y / (1 + square(x)), y / (1 + x * x));
  ROW(-9, 9, clamp(x, {.max = 2}), std::fmin(x, 2));
  ROW(-9, 9, nan_to_num(x), x);
  ROW(-9, 9, where(isclose(x, 2 * y) || !isfinite(x), 0, x), x == 2 * y ? 0 : x);
  ROW(-9, 9, sinc(x), x == 0 ? 1 : std::sin(pi * x) / (pi * x));
  ROW(-180, 180, logaddexp(x, y), y + soft(x - y));
  ROW(-9, 9, xlogy(x, y), x * std::log(y));
  ROW(0.01, 0.99, logit(x), std::log(x / (1 - x)));
  ROW(-180, 180, sigmoid(x), logistic(x));
  ROW(-180, 180, log_sigmoid(x), -soft(-x));
  ROW(-180, 180, softplus(x), soft(x));
  ROW(-180, 180, silu(x), x * logistic(x));
  ROW(-180, 180, mish(x), x * std::tanh(soft(x)));
  ROW(-180, 180, elu(x), x > 0 ? x : std::expm1(x));
  ROW(-18, 18, gelu(x), x * std::erfc(-x / std::sqrt(2)) / 2);
  ROW(-18, 18, gelu(x, {.approximate = "tanh"}), x / 2 * (1 + std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x))));
  ROW(-9, 9, leaky_relu(x), x > 0 ? x : 0.01 * x);
  ROW(-9, 9, hardswish(x), x * std::clamp(x + 3, 0.0, 6.0) / 6);
  ROW(-9, 9, softsign(x), x / (1 + std::abs(x)));
  ROW(-9, 9, softshrink(x), x - std::clamp(x, -0.5, 0.5));
  ROW(-9, 9, imag(1 / complex(x, y)), -y / (x * x + y * y));
  ROW(-9, 9, real(sqrt(complex(x, y))), std::sqrt(Complex(x, y)).real());
  ROW(-9, 9, real(log(complex(x, y))), std::log(std::hypot(x, y)));
}

#define EXPECT(ours, ...) expect_all(#ours, quietly(#ours, [&] { return eval(ours); }), __VA_ARGS__)
// clang-format on

void reductions() {
  // Far from 0, where a regrouped difference would lose its digits.
  const Floats x = tensor_of(count, [](int i) { return -4096 - i / 4.0; });
  const double total = std::expm1(-count / 4.0) / std::expm1(-0.25);
  const Numbers weights = tabulate(count, [&](int i) { return std::exp(-i / 4.0) / total; });
  EXPECT(amax(x), {-4096}, 0);
  EXPECT(amin(-x), {4096}, 0);
  EXPECT(argmin(x), {count - 1}, 0);
  EXPECT(amax(Fixed<float, 2>{x(0), x(1)}), {-4096}, 0);
  EXPECT(var(x), {count * (count + 1) / 12.0 / 16});
  EXPECT(norm(x + 4096, 3), {std::cbrt(std::pow(count * (count - 1) / 2, 2)) / 4});
  EXPECT(cumsum(x, 0), tabulate(count, [](int i) { return -(4096 + i / 8.0) * (i + 1); }), 0);
  EXPECT(logsumexp(x), {std::log(total) - 4096}, 1e-7);
  EXPECT(softmax(x, 0), weights);
  EXPECT(log_softmax(x, 0), tabulate(count, [&](int i) { return -i / 4.0 - std::log(total); }));
  EXPECT(grad([](auto v) { return logsumexp(v); })(x), weights);
  EXPECT(grad([](auto v) { return amax(v); })(x), tabulate(count, [](int i) { return i == 0; }), 0);
}

void layers() {
  const Floats ramp = tensor_of(count, [](int i) { return -1 - i; });
  const Floats image = view(ramp, {1, 1, count});
  EXPECT(max_pool1d(image, 3, {.stride = 1, .padding = 1}),
         tabulate(count, [](int i) { return -std::max(i, 1); }), 0);
  EXPECT(conv1d(image, ones({1, 1, 3})), tabulate(count - 2, [](int i) { return -3 * i - 6; }), 0);
  EXPECT(matmul(view(ramp, {count, 1}), ones({1, 3})),
         tabulate(3 * count, [](int i) { return -1 - i / 3; }), 0);

  // With equal keys, each query gets the mean of the values that it sees. The first sees none.
  const Floats same = ones({count, 3});
  const Floats values = view(ramp, {count, 1});
  const Tensor<bool> earlier = tril(ones<bool>({count, count}), -1);
  EXPECT(scaled_dot_product_attention(same, same, values, earlier),
         tabulate(count, [](int i) { return i == 0 ? 0 : -(i + 1) / 2.0; }));
  EXPECT(scaled_dot_product_attention(same, same, values, {.is_causal = true}),
         tabulate(count, [](int i) { return -(i + 2) / 2.0; }));
}

/// Whole quotients, which the least error would truncate to the number below.
template <class T>
void multiples(int most) {
  for (int divisor = 1; divisor <= 127; ++divisor) {
    const int size = std::min(most / divisor, 1001);
    const int first = most / divisor - size + 1;
    const Tensor x = tensor_of<T>(size, [&](int i) { return (first + i) * divisor; });
    EXPECT(floor_divide(x, divisor), tabulate(size, [&](int i) { return first + i; }), 0);
  }
}

void halves() {
  // Every finite one that is not negative, and the point a quarter of the way to the next.
  constexpr int finite = 0x7c00;
  const auto value = [](int bits, double more) {
    const int exponent = bits >> 10;
    return std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0) + more, std::max(exponent, 1) - 25);
  };
  const Numbers exact = tabulate(finite, [&](int i) { return value(i, 0); });
  const Floats above = tensor_of(finite, [&](int i) { return value(i, 0.25); });
  EXPECT(cast<half>(above), exact, 0);
  EXPECT(cast<float>(cast<half>(above)), exact, 0);
  EXPECT(cast<bfloat16>(tensor<float>({257, 259, -1e-3F})), {256, 260, -131 / 131072.0}, 0);
  EXPECT(cast<std::int8_t>(tensor<float>({-2.5, 300.5, 1e10})), {-2, 44, 0}, 0);
}

/// The tolerances are about five standard errors.
template <class T>
void moments() {
  constexpr int draws = 100001;
  const auto first_two = [](const Tensor<T>& x) {
    return tensor<double>({mean(x).item(), mean(square(x)).item()});
  };
  EXPECT(first_two(rand<T>(draws)), {0.5, 1 / 3.0}, 0.004);
  EXPECT(first_two(randn<T>(draws)), {0, 1}, 0.016);
  EXPECT(first_two(standard_gamma(full<T>(draws, 3))), {3, 12}, 0.02);
}

/// Under -ffast-math too, a host can look for the special values.
void special_values() {
  Floats x = empty(4);
  const volatile std::uint32_t words[] = {0x7fc00000, 0x7f800000, 0xff800000, 0x7f7fffff};
  for (int i = 0; i < 4; ++i) x(i) = std::bit_cast<float>(std::uint32_t{words[i]});
  expect_all("isnan", eval(isnan(x)), {1, 0, 0, 0}, 0);
  expect_all("isinf", eval(isinf(x)), {0, 1, 1, 0}, 0);
  expect_all("isfinite", eval(isfinite(x)), {0, 0, 0, 1}, 0);
}

}  // namespace

int main() {
  manual_seed(1);
  pointwise();
  reductions();
  layers();
  multiples<std::int8_t>(127);
  multiples<std::int16_t>(32767);
  multiples<std::int32_t>(2147483647);
  halves();
  moments<float>();
  moments<double>();
  special_values();
  std::printf("%d failures\n", host::failures);
  return host::failures == 0 ? 0 : 1;
}
