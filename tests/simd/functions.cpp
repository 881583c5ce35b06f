#include "simd/functions.hpp"

#include <map>
#include <weft/tensor.hpp>

namespace test {
namespace {

template <class T, class F>
Forms<T> forms_in() {
  using namespace weft;
  return {[](const T* x, const T* y, T* results, std::int64_t count) {
            borrow(results, {count}).copy_(F{}(borrow(x, {count}), borrow(y, {count})));
          },
          [](T x, T y) { return F{}(Fixed<T, 1>{x}, Fixed<T, 1>{y}).item(); }};
}

template <class F>
BothForms forms_of(F /*f*/) {
  return {forms_in<float, F>(), forms_in<double, F>()};
}

}  // namespace

// clang-format off
#define NAMED(name, ...) {name, forms_of([](auto x, [[maybe_unused]] auto y) { return __VA_ARGS__; })}
#define OF_X(f) NAMED(#f, f(x))
#define OF_XY(f) NAMED(#f, f(x, y))
#define CALL(...) NAMED(#__VA_ARGS__, __VA_ARGS__)

BothForms function_named(std::string_view name) {
  static const std::map<std::string_view, BothForms> table{
      OF_XY(div), OF_XY(fmod), OF_X(floor), OF_X(ceil), OF_X(trunc), OF_X(round),
      OF_X(sqrt), OF_X(rsqrt), OF_X(cbrt), OF_XY(hypot), OF_XY(pow),
      OF_X(exp), OF_X(exp2), OF_X(expm1), OF_X(sigmoid), OF_X(log), OF_X(log2), OF_X(log10), OF_X(log1p),
      OF_X(sin), OF_X(cos), OF_X(tan), OF_X(asin), OF_X(acos), OF_X(atan), OF_XY(atan2), OF_X(sinc),
      OF_X(sinh), OF_X(cosh), OF_X(tanh), OF_X(asinh), OF_X(acosh), OF_X(atanh),
      OF_XY(copysign), OF_XY(ldexp), OF_X(erf), OF_X(erfc), OF_X(erfinv),
      OF_X(erfcx), OF_X(ndtr), OF_X(log_ndtr), OF_X(ndtri),
      OF_X(tgamma), OF_X(lgamma), CALL(mvlgamma(x, 3)), OF_X(digamma),
      CALL(polygamma(1, x)), CALL(polygamma(2, x)), CALL(polygamma(3, x)),
      OF_X(i0), OF_X(i1), OF_XY(igamma), OF_XY(igammac)};
  return table.at(name);
}
// clang-format on

bool built_with_fast_math() { return WEFT_FAST_MATH; }

}  // namespace test
