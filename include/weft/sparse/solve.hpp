// Direct solutions of sparse systems.
#pragma once

#include <utility>

#include "weft/sparse/lu.hpp"
#include "weft/sparse/product.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Chooses a factorization for each matrix, and keeps what the next may reuse.
template <class T>
class Factorizer {
 public:
  explicit Factorizer(const char* operation) : operation_(operation) {}

  Ref<LinearSystem<T>> factor(const sparse::Matrix<T>& a) {
    const Sparsity& sparsity = sparsity_of(a);
    if (sparsity.rows != sparsity.columns) fail(operation_, "shape ", a.shape(), " is not square");
    // Eigen aligns and frees its memory by the width of the registers, which may be another file's.
    if (std::exchange(register_bytes_, simd::register_bytes) != simd::register_bytes)
      cholesky_ = {}, lu_ = {};
    bool symmetric = true;
    sparsity.for_each([&, values = data_of(a.values())](Int entry, Int i, Int j) {
      if (!simd::is_finite(values[entry]))
        fail(operation_, "row ", i, " of the matrix is not finite");
      const Int mirror = symmetric ? sparsity.find(j, i) : -1;
      symmetric = mirror >= 0 && values[mirror] == values[entry];
    });
    if (symmetric && !own(cholesky_).factor(a, 16 * pivot_noise<T>(sparsity.rows)))
      return cholesky_;
    own(lu_, operation_).factor(a);
    return lu_;
  }

 private:
  /// Factors that a copy or a graph still needs are left to it.
  template <class Factors>
  static Factors& own(Ref<Factors>& factors, const auto&... arguments) {
    if (!factors || factors->owners() > 1) factors = Ref<Factors>::make(arguments...);
    return *factors;
  }

  const char* operation_;
  std::size_t register_bytes_ = simd::register_bytes;
  Ref<SparseCholesky<T>> cholesky_;
  Ref<SparseLu<T>> lu_;
};

}  // namespace detail

namespace sparse {

/// The factors of a square matrix, for many right sides. They are Cholesky's if it is symmetric and
/// positive definite, and otherwise LU. A singular matrix is an error that names a row.
template <class T, class Values = Tensor<T>>
class Solver {
 public:
  /// Factors the values that `a` has now.
  explicit Solver(const Matrix<T, Values>& a) { factor(a); }

  /// Factors another matrix, which is quicker if it has its entries in the same places. After an
  /// error there are no factors.
  void factor(const Matrix<T, Values>& a) {
    system_ = {};
    if constexpr (detail::Tracked<Values>) matrix_ = a.with_values(clone(a.values()));
    if constexpr (!detail::Tracked<Values>) matrix_ = a;
    system_ = factorizer_.factor(a.with_values(detail::detached(a.values())));
  }

  /// The `x` with `matmul(a, x) == b`, for a vector or a matrix `b`. It is differentiable in both.
  template <Operand B>
  auto solve(B&& b) const {
    using namespace detail;
    static_assert(std::same_as<CommonElement<Values, B>, T>,
                  "weft: the right side is wider than the matrix; cast one of them");
    if (!system_) fail("solve", "the last matrix could not be factored");
    const auto right = container_of<T>(WEFT_FORWARD(b));
    require_operand("solve", sparsity_of(matrix_), right.shape(), 0, matrix_.size(0));
    if constexpr (Tracked<Values>) {
      return follow_root<ContainerFor<T, Values, std::remove_cvref_t<B>>>(
          system_->solve(dense_values<T>("solve", right), false),
          [&](const auto& x) { return sparse::matmul(matrix_, x) - right; }, system_);
    } else {
      return apply_primitive(DivideBySystem<T>{{}, system_}, right);
    }
  }

 private:
  Matrix<T, Values> matrix_;
  detail::Factorizer<T> factorizer_{"solve"};
  detail::Ref<detail::LinearSystem<T>> system_;
};

/// The `x` with `matmul(a, x) == b`, by a `Solver` that is used once.
template <class T, class Values, Operand B>
auto solve(const Matrix<T, Values>& a, B&& b) {
  using U = detail::CommonElement<Values, B>;
  return Solver(a.with_values(detail::container_of<U>(a.values()))).solve(WEFT_FORWARD(b));
}

}  // namespace sparse
}  // namespace weft::inline WEFT_TARGET
