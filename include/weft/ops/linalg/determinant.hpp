// Determinants and their logarithms, from the LU factors.
#pragma once

#include "weft/ops/linalg/fixed_logdet.hpp"
#include "weft/ops/linalg/solve.hpp"
#include "weft/ops/pointwise/logarithmic.hpp"
#include "weft/ops/reduce/sum.hpp"

namespace weft::inline WEFT_TARGET {

/// A determinant as `sign * exp(logabsdet)`.
template <class Sign, class Log>
struct SignAndLog {
  Sign sign;
  Log logabsdet;
};

namespace detail {

/// `f` of the determinant of each matrix, which it gets as an `Unbounded` number.
template <class T>
Tensor<T> of_determinants(const Solve<T>& lu, T (*f)(Unbounded<T>)) {
  const Tensor<T> results = filled<T>("det", batch_shape(lu.factors.shape()), f(1));
  for (Int i = 0, count = matrix_count(lu.factors); i < count; ++i)
    data_of(results)[i] = f(lu.first_factors().after(i).determinant());
  return results;
}

/// Reshapes one number for each matrix so that it broadcasts with the matrices.
auto beside_matrices(const auto& x) { return unsqueeze(unsqueeze(x, -1), -1); }

/// The trace of `a b`.
auto trace_of_product(const auto& a, const auto& b) { return sum(flipped(a) * b, {-2, -1}); }

/// det(a) a^-1, which exists at every rank. Its own derivative needs the inverse.
template <class T>
struct Adjugate {
  Tensor<T> value(const Tensor<T>& a) const {
    const Tensor<T> result = by_columns(zeros<T>(a.shape()));
    for (Int i = 0, count = matrix_count(a); i < count; ++i)
      lu.first_factors().after(i).adjugate(matrix_at(result, i).data());
    return contiguous(result);
  }

  template <class C>
  C pushforward(First, const C& t, const C& y, const C& a) const {
    const C inverse =
        lu.require_regular("det", ", and only the first derivative is known there").inverse_of(a);
    return eval(beside_matrices(trace_of_product(inverse, t)) * y - times(times(inverse, t), y));
  }

  /// The adjugate is the gradient of det, and a Hessian is symmetric, so the pullback can
  /// reuse the pushforward.
  Tensor<T> pullback(First, const Tensor<T>& g, const Tensor<T>& y, const Tensor<T>& a) const {
    return adjoint_of(pushforward(First{}, adjoint_of(g), y, a));
  }

  Solve<T> lu;
};

template <class T>
struct Det {
  Tensor<T> value(const Tensor<T>& /*a*/) const {
    // Adding 0 turns the -0 that an exchange of rows can give into 0.
    return of_determinants<T>(lu, [](Unbounded<T> d) { return d.template rounded<T>() + T(0); });
  }

  Tensor<T> pullback(First, const auto& g, const auto& /*y*/, const auto& a) const {
    return beside_matrices(g) * adjoint_of(Adjugate<T>{lu}.value(a));
  }

  auto pushforward(First, const auto& t, const auto& /*y*/, const auto& a) const {
    return trace_of_product(apply_primitive(Adjugate<T>{lu}, a), t);
  }

  Solve<T> lu;
};

/// log(det(a) / s), where s is the sign of det(a), held constant. The value is thus real. For
/// complex matrices, the imaginary part of the derivative is the rate at which the sign rotates.
template <class T>
struct LogDet {
  Tensor<T> value(const Tensor<T>& /*a*/) const {
    return of_determinants<T>(lu,
                              [](Unbounded<T> d) { return convert_scalar<T>(d.log_of_size()); });
  }

  Tensor<T> pullback(First, const auto& g, const auto& /*y*/, const auto& a) const {
    return beside_matrices(g) * adjoint_of(lu.inverse_of(a));
  }

  auto pushforward(First, const auto& t, const auto& /*y*/, const auto& a) const {
    return trace_of_product(lu.inverse_of(a), t);
  }

  Solve<T> lu;
};

template <class C, class T = ElementOf<C>>
SignAndLog<C, ContainerFor<PartOf<T>, C>> sign_and_log(const C& a) {
  const Solve<T> lu = lu_of(a);
  const C y = apply_primitive(LogDet<T>{lu}, a);
  const Tensor<T> sign = of_determinants<T>(
      lu, [](Unbounded<T> d) { return convert_scalar<T>(sgn(number(d.fraction)).value); });
  if constexpr (Complex<T>) {
    return {eval(sign * polar(1, imag(y))), eval(real(y))};
  } else {
    return {convert_to<C>(sign), y};
  }
}

}  // namespace detail

/// The determinant of each matrix. Its gradient holds at singular matrices too.
template <Operand X>
  requires(!detail::ClosedForm<X>)
auto det(X&& x) {
  using namespace detail;
  const auto a = square_matrices<ElementOf<X>>("det", WEFT_FORWARD(x));
  return rounded_like<X>(apply_primitive(Det<ElementOf<decltype(a)>>{lu_of(a)}, a));
}

/// The sign of each determinant and the logarithm of its size: 0 and -inf for a singular matrix.
template <Operand X>
auto slogdet(X&& x) {
  using namespace detail;
  const auto [sign, size] = sign_and_log(square_matrices<ElementOf<X>>("slogdet", WEFT_FORWARD(x)));
  using Sign = decltype(rounded_like<X>(sign));
  return SignAndLog<Sign, decltype(rounded_like<X>(size))>{rounded_like<X>(sign),
                                                           rounded_like<X>(size)};
}

/// The logarithm of each determinant, which is NaN where a real one is negative.
template <Operand X>
auto logdet(X&& x) {
  using namespace detail;
  if constexpr (ClosedForm<X>) {
    return fixed_logdet(x);
  } else {
    const auto [sign, size] =
        sign_and_log(square_matrices<ElementOf<X>>("logdet", WEFT_FORWARD(x)));
    if constexpr (Complex<ElementOf<X>>) {
      return eval(complex(size, angle(sign)));
    } else {
      return rounded_like<X>(size + log(values_of(sign)));
    }
  }
}

namespace linalg {
using weft::det;
using weft::slogdet;
}  // namespace linalg

}  // namespace weft::inline WEFT_TARGET
