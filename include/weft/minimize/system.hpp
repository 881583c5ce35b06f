// The linear systems that a Hessian gives, with some unknowns held still.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/sparse/cholesky.hpp"
#include "weft/sparse/conjugate_gradients.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// How the systems of a sparse Hessian are solved.
enum class LinearSolver : std::uint8_t {
  direct,  ///< by Cholesky's factors, whatever the condition
  cg,      ///< by conjugate gradients, which is far quicker on large solids
};

}  // namespace optim

namespace detail {

/// The unknowns that keep their values.
class Pins {
 public:
  /// `mask` has an entry for each point of `x`, or for each coordinate.
  Pins(const char* operation, const std::optional<Tensor<bool>>& mask, const Shape& x) {
    if (mask && mask->shape() != x && (x.empty() || mask->shape() != Shape{x[0]}))
      fail(operation, "the pinned mask has shape ", mask->shape(), ", and x has shape ", x);
    mask_ = filled<bool>(operation, x, false);
    if (!mask) return;
    const Layout& layout = Internals::layout(*mask);
    for (Int i = 0; i < mask_.numel(); ++i)
      data_of(mask_)[i] = data_of(*mask)[layout.position_of(i / (mask_.numel() / layout.numel()))];
  }

  bool holds(Int unknown) const { return data_of(mask_)[unknown]; }
  const Tensor<bool>& mask() const { return mask_; }

  template <class T>
  Tensor<T> cleared(const Tensor<T>& x) const {
    return where(mask_, 0, x);
  }

  /// Makes their rows and columns those of the identity.
  template <class T>
  sparse::Matrix<T> isolated(sparse::Matrix<T> a) const {
    sparsity_of(a).for_each(
        [values = data_of(a.values()), held = data_of(mask_)](Int entry, Int i, Int j) {
          if (held[i] || held[j]) values[entry] = i == j ? 1 : 0;
        });
    return a;
  }

 private:
  Tensor<bool> mask_;
};

/// The diagonal of a Hessian, all of which is stored.
template <class T>
class HessianDiagonal {
 public:
  explicit HessianDiagonal(const sparse::Matrix<T>& a) : values_(a.values()) {
    for (Int i = 0; i < a.size(0); ++i) {
      entries_.push_back(sparsity_of(a).find(i, i));
      given_.push_back(data_of(values_)[entries_.back()]);
    }
  }

  /// An entry as it was at first.
  double operator[](Int i) const { return given_.data()[i]; }

  /// Makes each entry greater than that, by `extra(i)`.
  void raise(const auto& extra) const {
    for (Int i = 0; i < std::ssize(given_); ++i)
      data_of(values_)[entries_.data()[i]] = static_cast<T>((*this)[i] + extra(i));
  }

 private:
  Tensor<T> values_;
  Vector<Int> entries_;
  Vector<T> given_;
};

/// Fails unless the start of an iteration is finite.
template <class T>
void require_finite_start(const char* operation, const Tensor<T>& x) {
  for (Int i = 0; i < x.numel(); ++i) {
    if (!simd::is_finite(data_of(x)[i]))
      fail(operation, "row ", x.dim() == 0 ? 0 : i / (x.numel() / x.size(0)),
           " of the start holds ", data_of(x)[i]);
  }
}

inline void require_limits(const char* operation, Int max_iter,
                           std::initializer_list<double> tolerances) {
  if (max_iter < 0) fail(operation, "max_iter ", max_iter, " is negative");
  for (const double tolerance : tolerances) {
    if (!(tolerance >= 0)) fail(operation, "tolerance ", tolerance, " is not 0 or more");
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
