// The matrix product, of which all other products are made.
#pragma once

#include <concepts>
#include <utility>

#include "weft/expr/primitive.hpp"
#include "weft/kernels/product.hpp"
#include "weft/ops/fixed/linalg.hpp"
#include "weft/ops/index/places.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The conjugate transpose of each matrix: a view, unless they are complex.
auto adjoint_of(const auto& x) { return eval(conjugated(transpose(x, -1, -2))); }

/// [..., m, k] by [..., k, n], with the same batch dimensions and element type.
struct Matmul : BilinearPrimitive {
  template <class A, class T = ElementOf<A>>
  static Tensor<T> value(const A& a, const auto& b) {
    return product<T>(a, b);
  }
  static auto pullback(First, const auto& g, const auto& b) { return value(g, adjoint_of(b)); }
  auto pullback(Second, const auto& g, const auto& a) const {
    if (!second_is_transposed) return value(adjoint_of(a), g);
    return transpose(value(transpose(g, -1, -2), eval(conjugated(a))), -1, -2);
  }

  template <class T>
  static Tensor<T> product(View<const T> a, View<const T> b) {
    const ProductSizes sizes{a.size(-2), b.size(-1), a.size(-1)};
    // A vector gives the kernel nothing to reuse, and the fused sum reads the matrix once.
    if (!sizes.is_small<T>() && (sizes.m == 1 || sizes.n == 1 || sizes.k == 0)) {
      const auto terms = unsqueeze(a, -1) * unsqueeze(b, -3);
      return fold<Sum, T>(terms, {"matmul", terms.shape(), -2, false});
    }
    Shape shape = a.shape();
    shape[-1] = sizes.n;
    Tensor<T> c = allocate_tensor<T>("matmul", shape);
    if (c.numel() > 0)
      multiply_batches(a.data(), Internals::layout(a), b.data(), Internals::layout(b), data_of(c));
    return c;
  }

  /// Whether it lies as a layer's weights do. Its gradient is then laid out alike.
  bool second_is_transposed = false;
};

/// The product of two small vectors or matrices, without the views that the general case makes. For
/// any other arguments it has no elements.
template <class T>
WEFT_NOINLINE Tensor<T> small_product(const T* a, const Layout& left, const T* b,
                                      const Layout& right) {
  const Int last = left.rank() - 1;
  if (last < 0 || last > 1 || right.rank() < 1 || right.rank() > 2) return {};
  const bool has_rows = last == 1;
  const bool has_columns = right.rank() == 2;
  const ProductSizes sizes{has_rows ? left.size(0) : 1, has_columns ? right.size(1) : 1,
                           left.size(last)};
  if (right.size(0) != sizes.k || !sizes.is_small<T>()) return {};

  Shape shape;
  if (has_rows) shape.push_back(sizes.m);
  if (has_columns) shape.push_back(sizes.n);
  Tensor<T> c = allocate_tensor<T>("matmul", shape);
  multiply_small<T>(sizes, {a, left.stride(0), left.stride(last)},
                    {b, right.stride(0), has_columns ? right.stride(1) : 1}, data_of(c));
  return c;
}

/// `matmul` of any operands, under the name of the `operation` that needs it.
template <class A, class B>
auto general_product(const char* operation, A&& first, B&& second) {
  using T = CommonElement<A, B>;
  static_assert(!std::same_as<T, bool>, "weft: masks have no matrix product; cast<int>() first");
  const auto a = eval(as_type<Working<T>>(as_container(operation, WEFT_FORWARD(first))));
  const auto b = eval(as_type<Working<T>>(as_container(operation, WEFT_FORWARD(second))));
  const Int m = a.dim() > 1 ? a.size(-2) : 1;
  const Int n = b.dim() > 1 ? b.size(-1) : 1;
  const auto batch_of = [](const Shape& shape) {
    return splice(shape, {std::max<Int>(rank_of(shape) - 2, 0), rank_of(shape)}, {});
  };
  Shape batch = batch_of(a.shape());
  if (a.dim() == 0 || b.dim() == 0 || a.size(-1) != b.size(b.dim() > 1 ? -2 : 0) ||
      !broadcast_into(batch, batch_of(b.shape()))) {
    fail(operation, "shapes ", a.shape(), " and ", b.shape(), " cannot be multiplied");
  }
  const Int k = a.size(-1);
  const Range end{rank_of(batch), rank_of(batch)};
  Shape shape = batch;
  if (a.dim() > 1) shape.push_back(m);
  if (b.dim() > 1) shape.push_back(n);

  // Matrices that all meet the same one are the rows of a single product, if they lie that way.
  const Shape stacked{Layout::dense(operation, splice(batch, end, m)).numel(), k};
  const bool stacks = b.dim() <= 2 && Internals::all_layouts(a, [&](const Layout& layout) {
                        return try_view(layout, stacked).has_value();
                      });
  const auto columns = b.dim() > 1 ? b : unsqueeze(b, 1);
  const Matmul product{{}, Internals::all_layouts(columns, [](const Layout& layout) {
                         return layout.stride(layout.rank() - 2) == 1 && !layout.contiguous();
                       })};
  auto c = stacks ? apply_primitive(product, view(a, stacked), columns)
                  : apply_primitive(product, expand(a, splice(batch, end, {m, k})),
                                    expand(columns, splice(batch, end, {k, n})));
  if (c.shape() != shape) c = view(std::move(c), shape);
  return eval(as_type<T>(std::move(c)));
}

template <class X, class T>
concept PlainContainerOf =
    role_of<X> == Role::container && !Tracked<X> && std::same_as<ElementOf<X>, T>;

template <class A, class B>
auto matrix_product(const char* operation, A&& a, B&& b) {
  using T = CommonElement<A, B>;
  if constexpr (std::floating_point<T> && PlainContainerOf<A, T> && PlainContainerOf<B, T>) {
    Tensor<T> c =
        small_product<T>(data_of(a), Internals::layout(a), data_of(b), Internals::layout(b));
    if (c.numel() > 0) return c;
  }
  return general_product(operation, WEFT_FORWARD(a), WEFT_FORWARD(b));
}

}  // namespace detail

/// The product of matrices, whose leading dimensions broadcast. A vector counts as a row on the
/// left and as a column on the right, and that dimension is dropped again. No strides cause a copy.
template <Operand A, Operand B>
  requires(detail::Dynamic<A> || detail::Dynamic<B>)
auto matmul(A&& a, B&& b) {
  return detail::matrix_product("matmul", WEFT_FORWARD(a), WEFT_FORWARD(b));
}

}  // namespace weft::inline WEFT_TARGET
