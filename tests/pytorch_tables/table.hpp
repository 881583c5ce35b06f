// Operations as rows of a table. Each row is held to PyTorch's result, or to its refusal, on dense,
// strided, empty and 0-d arguments, and both its derivatives to finite differences. None of the
// three may call the system's allocator, or, if optimized, need more than 48 KB of stack. Values
// are checked in `float` as well as in `double`.
//
//   ROW("2x3 3", add(a, b, {.alpha = 2}));
//
// names the shapes of `a` and `b`. make_data.py reads the rows, spells each in Python, and writes
// the results to data/. ROW_AS gives that spelling where it differs. Among the shapes, "!empty" or
// "!0d" leaves out a form in which PyTorch checks less or more, or gives another shape or type.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support.hpp"

#define ROW(shapes, ...)                                                                      \
  table.check(shapes, #__VA_ARGS__, []<class C>([[maybe_unused]] C a, [[maybe_unused]] C b) { \
    return ::test::results_of<C>(__VA_ARGS__);                                                \
  })
#define ROW_AS(shapes, python, ...) ROW(shapes, __VA_ARGS__)

namespace test {

/// A result as real numbers, and the name of the element type that it had.
template <class C>
struct Result {
  C values;
  std::string_view type;
};

template <class C>
using Results = detail::Vector<Result<C>>;

template <class C, class X>
void add_result(Results<C>& results, const X& x) {
  using T = detail::ElementOf<X>;
  if constexpr (detail::Complex<T>) {
    add_result(results, eval(real(x)));
    add_result(results, eval(imag(x)));
  } else {
    constexpr std::string_view type = std::same_as<T, bool>     ? "bool"
                                      : std::same_as<T, Int>    ? "int64"
                                      : std::same_as<T, int>    ? "int32"
                                      : std::same_as<T, double> ? "float64"
                                      : std::same_as<T, float>  ? "float32"
                                                                : "other";
    results.push_back({detail::convert_to<C>(x), type});
  }
}

/// A tensor, a number, a list, or a struct of two or three.
template <class C, class X>
Results<C> results_of(X&& x) {
  Results<C> results;
  if constexpr (Operand<X> || detail::Scalar<X>) {
    add_result(results, eval(std::forward<X>(x)));
  } else if constexpr (requires { x.size(); }) {
    for (const auto& part : x) add_result(results, part);
  } else if constexpr (requires { x.counts; }) {
    add_result(results, x.values);
    add_result(results, x.inverse);
    add_result(results, x.counts);
  } else if constexpr (requires { x.output, x.c; }) {
    for (const auto& part : {x.output, x.h, x.c}) add_result(results, part);
  } else if constexpr (requires { x.P; }) {
    for (const auto& part : {x.P, x.L, x.U}) add_result(results, part);
  } else {
    const auto& [first, second] = x;
    add_result(results, first);
    add_result(results, second);
  }
  return results;
}

/// All rows run through pointers to functions, so that the transforms are compiled once.
class Table {
 public:
  struct WeightedSum;
  using Plain = Tensor<double>;
  using Reverse = Var<double>;
  using Forward = detail::DualTensor<Plain, WeightedSum>;

  template <class C>
  using Function = Results<C> (*)(C, C);

  struct Row {
    Function<Plain> plain;
    Function<Tensor<float>> single;
    Function<Reverse> reverse;
    Function<Forward> forward;
  };

  explicit Table(const std::string& name);

  void check(std::string_view shapes, std::string_view text, const auto& f) const {
    check_row(shapes, text, {f, f, f, f});
  }

 private:
  void check_row(std::string_view shapes, std::string_view text, const Row& row) const;

  std::map<std::string, std::string> references_;
};

}  // namespace test
