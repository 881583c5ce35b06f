// Batches of matrices, as solvers and decompositions take them and give them back.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/shape/join.hpp"
#include "weft/ops/shape/triangle.hpp"

namespace weft::detail {

/// All dimensions but the last two.
inline Shape batch_shape(const Shape& shape) {
  return splice(shape, {rank_of(shape) - 2, rank_of(shape)}, {});
}

/// The batch dimensions of `shape`, followed by `sizes`.
inline Shape batch_shape(const Shape& shape, const Shape& sizes) {
  return splice(shape, {rank_of(shape) - 2, rank_of(shape)}, sizes);
}

/// The number of matrices in the batch, or 0 if they are empty.
Int matrix_count(const auto& x) { return x.numel() == 0 ? 0 : x.numel() / x.size(-2) / x.size(-1); }

/// Calls `work(i)` for each matrix of `x`, on several threads if that pays. It takes as long as a
/// factorization does, and returns whether it succeeded. Gives the first that did not, if any.
std::optional<Int> for_each_matrix(const auto& x, const auto& work) {
  const Int count = matrix_count(x);
  std::atomic<Int> first{count};
  parallel_for_items(count, cost_of_products({x.numel(), x.size(-2) + 256}), [&](Range some) {
    for (Int i = some.begin; i < some.end; ++i) {
      if (work(i)) continue;
      for (Int known = first; i < known && !first.compare_exchange_weak(known, i);) {
      }
    }
  });
  return first < count ? std::optional<Int>(first) : std::nullopt;
}

/// Fails with a message that names the `i`th matrix of a batch of `shape`, followed by `parts`.
template <class... Parts>
[[noreturn]] void fail_at(const char* operation, const Shape& shape, Int i, const Parts&... parts) {
  Shape index = batch_shape(shape);
  if (index.empty()) fail(operation, "the matrix of shape ", shape, parts...);
  for (Int d = rank_of(index); d-- > 0; i /= shape[d]) index[d] = i % shape[d];
  fail(operation, "batch element ", index, " of shape ", shape, parts...);
}

/// The argument `x` as a container of matrices, converted to the working type of `T`.
template <class T, class X>
auto matrices(const char* operation, X&& x) {
  static_assert(kind_of<T> >= Kind::real,
                "weft: linear algebra needs real or complex elements; cast<float>() first");
  if (x.dim() < 2) fail(operation, "shape ", x.shape(), " is no matrix");
  return convert_to<ContainerFor<Working<T>, X>>(WEFT_FORWARD(x));
}

inline void require_square(const char* operation, const Shape& shape) {
  if (rank_of(shape) < 2 || shape[-1] != shape[-2])
    fail(operation, "shape ", shape, " is no square matrix");
}

template <class T, class X>
auto square_matrices(const char* operation, X&& x) {
  require_square(operation, x.shape());
  return matrices<T>(operation, WEFT_FORWARD(x));
}

/// `y` as a new contiguous container, rounded back to `T` if the arguments were 16-bit reals.
template <class T, class Y>
auto as_result(Y y) {
  if constexpr (!Narrow<T> && IsA<Y, Tensor<ElementOf<Y>>>) {
    if (y.is_contiguous() && Internals::is_private(y)) return y;
  }
  return clone(as_type<std::conditional_t<Narrow<T>, T, ElementOf<Y>>>(std::move(y)));
}

/// The elements of a container, without any derivative.
template <class C>
Tensor<ElementOf<C>> values_of(const C& x) {
  return detached(x);
}

template <class C>
C flipped(const C& x) {
  return transpose(x, -1, -2);
}

/// A copy in which each matrix lies column by column, as Eigen prefers.
template <class T>
Tensor<T> by_columns(const Tensor<T>& x) {
  return flipped(clone(flipped(x)));
}

auto times(const auto& a, const auto& b) { return matrix_product("matmul", a, b); }

/// Applies a solver of systems to matrices `a` and right sides `b`, whose batches broadcast.
auto apply_solver(const auto& solver, const auto& a, const auto& b) {
  Shape shape = batch_shape(a.shape(), {1, 1});
  broadcast_into(shape, b.shape());
  return apply_primitive(solver, expand(a, batch_shape(shape, {-1, -1})),
                         expand(b, batch_shape(shape, {-1, -1})));
}

/// A batch of identity matrices, which are broadcast from a single one.
template <class T>
Tensor<T> identities(const Shape& shape) {
  const bool empty = std::count(shape.begin(), shape.end(), 0) > 0;
  return empty ? zeros<T>(shape) : expand(eye<T>(shape[-2], shape[-1]), shape);
}

template <class C>
C hermitian_part(const C& x) {
  return eval(x * 0.5 + adjoint_of(x) * 0.5);
}

template <class C>
C skew_part(const C& x) {
  return eval(x * 0.5 - adjoint_of(x) * 0.5);
}

/// The lower triangle with half the diagonal: the `l` for which `l + l^H` is a Hermitian `x`.
template <class C>
C lower_half(const C& x) {
  return eval(tril(x) * 0.5 + tril(x, -1) * 0.5);
}

}  // namespace weft::detail
