// Products of vectors and matrices that take arguments of fixed ranks, such as `mm` and `dot`.
#pragma once

#include <algorithm>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/reduce/product.hpp"
#include "weft/ops/reduce/sum.hpp"
#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `addmm`, `addmv` and `baddbmm`.
struct AddmmOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal beta = 1;   ///< scales the input, which is not read if this is 0
  detail::AnyReal alpha = 1;  ///< scales the product
};

/// The options of `vander`.
struct VanderOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger N = none;  ///< the number of columns; by default, that of rows
};

/// The options of `cross`.
struct CrossOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger dim = none;
};

namespace detail {

inline void require_ranks(const char* operation, const Shape& a, Int a_rank, const Shape& b,
                          Int b_rank) {
  if (rank_of(a) != a_rank || rank_of(b) != b_rank) {
    fail(operation, "shapes ", a, " and ", b, " must have ", a_rank, " and ", b_rank,
         " dimensions");
  }
}

/// `matmul`, for arguments of just these ranks. Nothing broadcasts.
template <Int RankA, Int RankB, class A, class B>
constexpr auto ranked_product(const char* operation, A&& a, B&& b) {
  if constexpr (FixedShape<A> && FixedShape<B> && RankA < 3) {
    static_assert(
        extents_of<Underlying<A>>.rank == RankA && extents_of<Underlying<B>>.rank == RankB,
        "weft: these arguments have the wrong number of dimensions; see matmul()");
    return matmul(a, b);
  } else {
    require_ranks(operation, a.shape(), RankA, b.shape(), RankB);
    if (RankA == 3 && a.size(0) != b.size(0))
      fail(operation, "shapes ", a.shape(), " and ", b.shape(), " have different batch sizes");
    return matrix_product(operation, WEFT_FORWARD(a), WEFT_FORWARD(b));
  }
}

template <Int RankA, Int RankB, class X, class A, class B>
auto added_product(const char* operation, X&& input, A&& a, B&& b, const AddmmOptions& options) {
  using T = CommonElement<X, A, B>;
  using Result = ContainerFor<T, X, A, B>;
  const auto wide = [&](auto&& x) {
    return as_type<Working<T>>(as_container(operation, WEFT_FORWARD(x)));
  };
  const auto start = wide(WEFT_FORWARD(input));
  const auto product =
      ranked_product<RankA, RankB>(operation, wide(WEFT_FORWARD(a)), wide(WEFT_FORWARD(b)));
  Shape shape = product.shape();
  if (!broadcast_into(shape, start.shape()) || shape != product.shape()) {
    fail(operation, "shape ", start.shape(), " does not broadcast to that of the product, ",
         product.shape());
  }
  const auto alpha = convert_scalar<Working<T>>(options.alpha.value);
  if (options.beta == 0) return convert_to<Result>(product * alpha);
  return convert_to<Result>(product * alpha +
                            start * convert_scalar<Working<T>>(options.beta.value));
}

template <class A, class B>
auto cross_along(const char* operation, A&& first, B&& second, OptionalInteger given) {
  using T = CommonElement<A, B>;
  using Wide = std::conditional_t<Narrow<T>, float, T>;
  const auto a = as_container(operation, WEFT_FORWARD(first));
  const auto b = as_container(operation, WEFT_FORWARD(second));
  Shape shape = a.shape();
  if (!broadcast_into(shape, b.shape()))
    fail(operation, "shapes ", a.shape(), " and ", b.shape(), " do not broadcast");
  const Int rank = rank_of(shape);
  const Int dim = given ? wrap_dim(operation, *given, rank)
                        : std::find(shape.begin(), shape.end(), 3) - shape.begin();
  if (dim == rank || with_rank(a.shape(), rank)[dim] != 3 || with_rank(b.shape(), rank)[dim] != 3) {
    fail(operation, "shapes ", a.shape(), " and ", b.shape(), " must both have size 3 along ",
         given ? "the given" : "some", " dimension");
  }
  const auto wedge = [&, d = dim - rank](Int i, Int j) {
    const auto part = [&](const auto& x, Int k) { return as_type<Wide>(select(x, d, k)); };
    return as_type<T>(part(a, i) * part(b, j) - part(a, j) * part(b, i));
  };
  return stack({wedge(1, 2), wedge(2, 0), wedge(0, 1)}, dim);
}

}  // namespace detail

/// The product of two matrices.
constexpr auto mm(Operand auto&& a, Operand auto&& b) {
  return detail::ranked_product<2, 2>("mm", WEFT_FORWARD(a), WEFT_FORWARD(b));
}

/// The products of two equally long batches of matrices.
auto bmm(Operand auto&& a, Operand auto&& b) {
  return detail::ranked_product<3, 3>("bmm", WEFT_FORWARD(a), WEFT_FORWARD(b));
}

/// The product of a matrix and a vector.
constexpr auto mv(Operand auto&& a, Operand auto&& b) {
  return detail::ranked_product<2, 1>("mv", WEFT_FORWARD(a), WEFT_FORWARD(b));
}

/// The sum of the products `a[i] * b[i]` of two vectors.
template <Operand A, Operand B>
  requires(detail::Dynamic<A> || detail::Dynamic<B>)
auto dot(A&& a, B&& b) {
  return detail::ranked_product<1, 1>("dot", WEFT_FORWARD(a), WEFT_FORWARD(b));
}

/// `dot` with the conjugate of `a`.
template <Operand A, Operand B>
constexpr auto vdot(A&& a, B&& b) {
  if constexpr (detail::Complex<detail::ElementOf<A>>) {
    return detail::ranked_product<1, 1>("vdot", conj(WEFT_FORWARD(a)), WEFT_FORWARD(b));
  } else {
    return detail::ranked_product<1, 1>("vdot", WEFT_FORWARD(a), WEFT_FORWARD(b));
  }
}

/// The matrix of the products `a[i] * b[j]`.
template <Operand A, Operand B>
  requires(detail::Dynamic<A> || detail::Dynamic<B>)
auto outer(A&& a, B&& b) {
  detail::require_ranks("outer", a.shape(), 1, b.shape(), 1);
  return eval(unsqueeze(detail::as_container("outer", WEFT_FORWARD(a)), 1) * WEFT_FORWARD(b));
}

/// `beta * input + alpha * mm(a, b)`.
auto addmm(Operand auto&& input, Operand auto&& a, Operand auto&& b,
           const AddmmOptions& options = {}) {
  return detail::added_product<2, 2>("addmm", WEFT_FORWARD(input), WEFT_FORWARD(a), WEFT_FORWARD(b),
                                     options);
}

/// `beta * input + alpha * mv(a, b)`.
auto addmv(Operand auto&& input, Operand auto&& a, Operand auto&& b,
           const AddmmOptions& options = {}) {
  return detail::added_product<2, 1>("addmv", WEFT_FORWARD(input), WEFT_FORWARD(a), WEFT_FORWARD(b),
                                     options);
}

/// `beta * input + alpha * bmm(a, b)`.
auto baddbmm(Operand auto&& input, Operand auto&& a, Operand auto&& b,
             const AddmmOptions& options = {}) {
  return detail::added_product<3, 3>("baddbmm", WEFT_FORWARD(input), WEFT_FORWARD(a),
                                     WEFT_FORWARD(b), options);
}

/// The cross product along `dim`, which by default is the first dimension of size 3.
auto cross(Operand auto&& a, Operand auto&& b, const CrossOptions& options) {
  return detail::cross_along("cross", WEFT_FORWARD(a), WEFT_FORWARD(b), options.dim);
}

auto cross(Operand auto&& a, Operand auto&& b, detail::Integer auto dim) {
  return detail::cross_along("cross", WEFT_FORWARD(a), WEFT_FORWARD(b), dim);
}

template <Operand A, Operand B>
  requires(detail::Dynamic<A> || detail::Dynamic<B>)
auto cross(A&& a, B&& b) {
  return detail::cross_along("cross", WEFT_FORWARD(a), WEFT_FORWARD(b), none);
}

/// The sum of the diagonal of a matrix.
auto trace(detail::Dynamic auto&& x) {
  if (x.dim() != 2) detail::fail("trace", "shape ", x.shape(), " is no matrix");
  return sum(diagonal(WEFT_FORWARD(x)));
}

/// The Kronecker product: a copy of `b` for each element of `a`, scaled by it.
auto kron(Operand auto&& a, Operand auto&& b) {
  using namespace detail;
  const Shape coarse = with_rank(a.shape(), b.dim());
  const Shape fine = with_rank(b.shape(), a.dim());
  Shape left;
  Shape right;
  for (Int d = 0; d < rank_of(coarse); ++d) {
    if (coarse[d] != 1) left.push_back(coarse[d]), right.push_back(1);
    if (fine[d] != 1) left.push_back(1), right.push_back(fine[d]);
  }
  auto blocks = eval(view(as_container("kron", WEFT_FORWARD(a)), left) *
                     view(as_container("kron", WEFT_FORWARD(b)), right));
  Shape shape;
  for (Int d = 0; d < rank_of(coarse); ++d) shape.push_back(coarse[d] * fine[d]);
  return view(std::move(blocks), shape);
}

namespace linalg {

using weft::matmul;

/// The `vdot` of the vectors along `dim`. The arguments broadcast.
template <Operand A, Operand B>
auto vecdot(A&& a, B&& b, const DimOptions& options = {.dim = -1}) {
  using namespace detail;
  static_assert(kind_of<CommonElement<A, B>> >= Kind::real,
                "weft: vecdot() needs real or complex elements; cast<float>() first");
  return rounded_like<CommonElement<A, B>>(
      sum(conjugated(working(WEFT_FORWARD(a))) * working(WEFT_FORWARD(b)), options.dim.value));
}

/// The powers 0, 1, ... of each element, along a new last dimension.
auto vander(Operand auto&& x, const VanderOptions& options = {}) {
  using namespace detail;
  Shape shape = with_rank(x.shape(), 1);
  const auto column = unsqueeze(view(as_container("vander", WEFT_FORWARD(x)), shape), -1);
  const Int count = options.N.value_or(shape[-1]);
  if (count < 1) fail("vander", "there cannot be ", count, " columns");
  shape.push_back(count - 1);
  return cumprod(padded_along("vander", expand(column, shape), rank_of(shape) - 1, 1, 0, 1), -1);
}

/// The cross product along `dim`, which by default is the last dimension.
auto cross(Operand auto&& a, Operand auto&& b, const CrossOptions& options) {
  return detail::cross_along("cross", WEFT_FORWARD(a), WEFT_FORWARD(b), options.dim.value_or(-1));
}

template <Operand A, Operand B>
  requires(detail::Dynamic<A> || detail::Dynamic<B>)
auto cross(A&& a, B&& b) {
  return detail::cross_along("cross", WEFT_FORWARD(a), WEFT_FORWARD(b), -1);
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
