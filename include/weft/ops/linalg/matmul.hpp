// The matrix product, of which all other products are made.
#pragma once

#include <concepts>
#include <utility>

#include "weft/expr/primitive.hpp"
#include "weft/kernels/product/bytes.hpp"
#include "weft/kernels/product/multiply.hpp"
#include "weft/ops/fixed/linalg.hpp"
#include "weft/ops/index/places.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The conjugate transpose of each matrix: a view, unless they are complex.
auto adjoint_of(const auto& x) { return eval(conjugated(transpose(x, -1, -2))); }

/// The elements in which a factor enters a product of `T`. Small weights stay as they are.
template <class T, class X>
using FactorOf =
    std::conditional_t<std::same_as<Working<T>, float> && simd::SmallWeight<ElementOf<X>>,
                       ElementOf<X>, Working<T>>;

/// [..., m, k] by [..., k, n], with the same batch dimensions. The two have the same element type,
/// or are `float` and small weights.
struct Matmul : BilinearPrimitive {
  template <class A, class B, class T = ElementOf<A>, class W = ElementOf<B>>
  static auto value(const A& a, const B& b) {
    if constexpr (!simd::SmallWeight<T> || (std::same_as<T, W> && !Narrow<T>)) {
      return product<T, W>(a, b);
    } else {
      // The kernels widen only their right factor. Any other is converted, so it is the smaller.
      const auto turned = [&] {
        return contiguous(transpose(
            product<float, T>(eval(as_type<float>(transpose(b, -1, -2))), transpose(a, -1, -2)), -1,
            -2));
      };
      if constexpr (simd::SmallWeight<W>) {
        return a.numel() > b.numel() ? turned() : product<float, W>(eval(as_type<float>(a)), b);
      } else {
        return turned();
      }
    }
  }
  static auto pullback(First, const auto& g, const auto& b) { return value(g, adjoint_of(b)); }
  auto pullback(Second, const auto& g, const auto& a) const {
    if (!second_is_transposed) return value(adjoint_of(a), g);
    return transpose(value(transpose(g, -1, -2), eval(conjugated(a))), -1, -2);
  }

  template <class T, class W>
  static Tensor<T> product(View<const T> a, View<const W> b) {
    const ProductSizes sizes{a.size(-2), b.size(-1), a.size(-1)};
    // With a vector, the fused sum is as quick for a few results, and more accurate for long ones.
    const bool suits_kernels = std::floating_point<T> &&
                               (sizes.m * sizes.n >= 16 || !std::same_as<T, W>) &&
                               sizes.k <= most_kernel_terms;
    if (!sizes.is_small<T>() && (sizes.m == 1 || sizes.n == 1) && !suits_kernels) {
      const auto terms = unsqueeze(a, -1) * unsqueeze(b, -3);
      return fold<Sum, T>(terms, {"matmul", terms.shape(), -2, false});
    }
    Shape shape = a.shape();
    shape[-1] = sizes.n;
    if (sizes.k == 0) return filled<T>("matmul", shape, 0);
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
  const auto a = eval(as_type<FactorOf<T, A>>(as_container(operation, WEFT_FORWARD(first))));
  const auto b = eval(as_type<FactorOf<T, B>>(as_container(operation, WEFT_FORWARD(second))));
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

/// The product of two matrices of bytes, with its sums in `std::int32_t`, as `torch._int_mm` gives
/// it. `a` may be signed or unsigned, and `b` is signed.
template <Operand A, Operand B>
  requires(detail::Integer<detail::ElementOf<A>> && sizeof(detail::ElementOf<A>) == 1 &&
           std::same_as<detail::ElementOf<B>, std::int8_t>)
Tensor<std::int32_t> int_mm(A&& a, B&& b) {
  using namespace detail;
  const auto left = as_container("int_mm", WEFT_FORWARD(a));
  const auto right = as_container("int_mm", WEFT_FORWARD(b));
  if (left.dim() != 2 || right.dim() != 2 || left.size(1) != right.size(0))
    fail("int_mm", "shapes ", left.shape(), " and ", right.shape(), " cannot be multiplied");
  const ProductSizes sizes{left.size(0), right.size(1), left.size(1)};
  if (left.numel() == 0 || right.numel() == 0)
    return filled<std::int32_t>("int_mm", {sizes.m, sizes.n}, 0);
  Tensor c = allocate_tensor<std::int32_t>("int_mm", {sizes.m, sizes.n});
  multiply_bytes<ElementOf<A>>(sizes, {data_of(left), left.stride(0), left.stride(1)},
                               {data_of(right), right.stride(0), right.stride(1)}, data_of(c));
  return c;
}

}  // namespace weft::inline WEFT_TARGET
