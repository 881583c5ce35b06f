// The fully connected layer, with plain or packed weights.
#pragma once

#include <concepts>
#include <utility>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/nn/following.hpp"
#include "weft/ops/nn/packed_weight.hpp"
#include "weft/ops/reduce/sum.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Whether `X` is absent, or is plain with elements `T`.
template <class X, class T>
concept PlainOrAbsent = Absent<X> || (!Tracked<X> && std::same_as<ElementOf<X>, T>);

/// The elements of a plain argument in row-major order, which are copied only if they must be.
template <class T>
class DenseArgument {
 public:
  template <class X>
  WEFT_INLINE DenseArgument([[maybe_unused]] const char* operation, [[maybe_unused]] X&& x) {
    if constexpr (!Absent<X>) {
      if constexpr (PlainContainerOf<X, T>) {
        if (x.is_contiguous()) data_ = data_of(x);
      }
      if (!data_) copy_ = dense_values<T>(operation, WEFT_FORWARD(x)), data_ = data_of(copy_);
    }
  }

  /// Null if it is absent.
  const T* data() const { return data_; }

 private:
  const T* data_ = nullptr;
  Tensor<T> copy_;
};

/// Whether a bias is absent, or has one entry for each of so many outputs.
template <class B>
bool is_ordinary_bias([[maybe_unused]] const B& bias, [[maybe_unused]] Int outputs) {
  if constexpr (Absent<B>) return true;
  if constexpr (!Absent<B>) return bias.dim() == 1 && bias.size(0) == outputs;
}

/// A layer in one call of a kernel: `multiply(rows of x, their number, y, epilogue)`.
template <class T, class X, class B>
Tensor<T> fused_linear(X&& x, Int outputs, B&& bias, const auto& then, const auto& multiply) {
  Shape shape = x.shape();
  const Int inputs = std::exchange(shape[-1], outputs);
  then.require_shape("linear", shape);
  const DenseArgument<T> rows("linear", WEFT_FORWARD(x));
  const DenseArgument<T> offsets("linear", WEFT_FORWARD(bias));
  Tensor<T> y = allocate_tensor<T>("linear", shape);
  Tensor<T> kept;
  if (y.numel() > 0)
    multiply(Matrix<const T>{rows.data(), inputs}, y.numel() / outputs,
             Matrix<T>{data_of(y), outputs}, then.epilogue(y, offsets.data(), kept));
  return y;
}

/// `y + bias`, where the bias may not enlarge the result.
template <class Y, class B>
auto plus_bias(Y y, [[maybe_unused]] B&& bias) {
  if constexpr (Absent<B>) {
    return y;
  } else {
    const Shape shape = y.shape();
    return plus(std::move(y), restride("linear", WEFT_FORWARD(bias), [&](const Layout& layout) {
                  return expanded("linear", layout, shape);
                }));
  }
}

inline void require_inputs(const Shape& x, const Shape& weight, bool packed) {
  if (x.empty() || weight.size() < (packed ? 2 : 1) || weight.size() > 2 || x[-1] != weight[-1])
    fail("linear", "weights of shape ", weight, " do not fit inputs of shape ", x);
}

template <class W>
struct PackedLinear : LinearPrimitive {
  Tensor<float> value(const auto& x) const { return apply(weight, x, none, following()); }

  static Tensor<float> apply(const PackedWeight<W>& packed, auto&& x, auto&& bias,
                             const auto& then) {
    const auto& state = Internals::state(packed);
    const auto panels = state.layout.template matrix<float>(state.readable_panels(), 0);
    return fused_linear<float>(
        WEFT_FORWARD(x), panels.n, WEFT_FORWARD(bias), then,
        [&](Matrix<const float> a, Int rows, Matrix<float> y, Epilogue<float> epilogue) {
          epilogue.scales = state.scales_if_any();
          const Int runs = panels.k > 0 ? 1 : 0;
          multiply_panels<Broadcasting, float, W>(
              {a, rows, std::max<Int>(panels.k, 1), {only_run, static_cast<std::size_t>(runs)}},
              panels, y, epilogue);
        });
  }

  /// Each panel in turn multiplies its columns of the cotangent.
  Tensor<float> pullback(First, Tensor<float> g) const {
    const auto& state = Internals::state(weight);
    const auto panels = state.layout.template matrix<float>(state.readable_panels(), 0);
    state.require_unchanged(version);
    if constexpr (std::integral<W>) g = g * state.scales;
    Tensor<float> total =
        filled<float>("linear", splice(g.shape(), {g.dim() - 1, g.dim()}, panels.k), 0);
    for (Int column = 0; column < panels.n && total.numel() > 0; column += panels.width) {
      multiply_matrices<float, W>(
          {total.numel() / panels.k, panels.k, std::min(panels.width, panels.n - column)},
          {data_of(g) + column, panels.n},
          {panels.data + column * panels.k, 1, panels.pitch(column)}, {data_of(total), panels.k},
          true, {});
    }
    return total;
  }

  PackedWeight<W> weight;
  std::uint64_t version = Internals::version(Internals::state(weight).panels);
};

}  // namespace detail

/// `matmul(x, t(weight)) + bias`, for weights of [outputs, inputs]. After the bias may come a
/// residual to add, and then an activation such as `nn::ReLU()`, which the kernel applies.
template <Operand X, Operand W, detail::OptionalOperand B = const std::nullopt_t&, class... Then>
  requires detail::Follow<Then...>
auto linear(X&& x, W&& weight, B&& bias = none, Then&&... then) {
  using namespace detail;
  require_inputs(x.shape(), weight.shape(), false);
  using T = CommonElement<X, W>;
  const auto weights = as_container("linear", WEFT_FORWARD(weight));
  if constexpr (Narrow<T> && (!Absent<B> || sizeof...(Then) > 0)) {
    // The product is not rounded to 16 bits before the rest is added.
    using Result = decltype(following(then...).applied_to(
        "", plus_bias(std::declval<ContainerFor<T, X, W>>(), WEFT_FORWARD(bias))));
    return eval(
        as_type<ElementOf<Result>>(linear(as_type<float>(as_container("linear", WEFT_FORWARD(x))),
                                          weights, WEFT_FORWARD(bias), WEFT_FORWARD(then)...)));
  } else {
    const auto rest = following(WEFT_FORWARD(then)...);
    using Own = ElementOf<W>;
    if constexpr (std::floating_point<T> && !Tracked<X> && !Tracked<W> &&
                  std::same_as<FactorOf<T, W>, Own> && PlainOrAbsent<B, T> &&
                  decltype(rest)::template suits<T>()) {
      const Int inputs = x.size(-1);
      if (weights.dim() == 2 && inputs > 0 && inputs <= most_kernel_terms &&
          is_ordinary_bias(bias, weights.size(0))) {
        return fused_linear<T>(
            WEFT_FORWARD(x), weights.size(0), WEFT_FORWARD(bias), rest,
            [&](Matrix<const T> a, Int rows, Matrix<T> y, const Epilogue<T>& epilogue) {
              multiply_matrices<T, Own>({rows, weights.size(0), inputs}, a,
                                        {data_of(weights), weights.stride(1), weights.stride(0)}, y,
                                        false, epilogue);
            });
      }
    }
    return rest.applied_to(
        "linear",
        plus_bias(matrix_product("linear", WEFT_FORWARD(x), t(weights)), WEFT_FORWARD(bias)));
  }
}

/// The same with packed weights, in `float`. It is differentiable in everything else.
template <Operand X, class W, detail::OptionalOperand B = const std::nullopt_t&, class... Then>
  requires detail::Follow<Then...>
auto linear(X&& x, const PackedWeight<W>& weight, B&& bias = none, Then&&... then) {
  using namespace detail;
  static_assert(std::same_as<Promoted<float, ElementOf<X>>, float>,
                "weft: packed weights work in float; cast<float>() first");
  require_inputs(x.shape(), weight.shape(), true);
  const auto rest = following(WEFT_FORWARD(then)...);
  if constexpr (!Tracked<X> && PlainOrAbsent<B, float> && decltype(rest)::template suits<float>()) {
    if (is_ordinary_bias(bias, weight.shape()[0]))
      return PackedLinear<W>::apply(weight, WEFT_FORWARD(x), WEFT_FORWARD(bias), rest);
  }
  auto y = apply_primitive(PackedLinear<W>{{}, weight},
                           eval(as_type<float>(as_container("linear", WEFT_FORWARD(x)))));
  return rest.applied_to("linear", plus_bias(std::move(y), WEFT_FORWARD(bias)));
}

/// `a^T weight[o] b + bias[o]` for each output o. `weight` is [outputs, size of a, size of b].
template <Operand A, Operand B, Operand W, detail::OptionalOperand Bias = const std::nullopt_t&>
auto bilinear(A&& a, B&& b, W&& weight, Bias&& bias = none) {
  using namespace detail;
  static_assert(kind_of<CommonElement<A, B, W>> >= Kind::real,
                "weft: bilinear() needs real elements; cast<float>() first");
  const char* name = "bilinear";
  const Shape shape = weight.shape();
  const auto with_last = [](const Shape& x, Int size) {
    return splice(x, {rank_of(x) - 1, rank_of(x)}, size);
  };
  if (rank_of(shape) != 3 || a.dim() == 0 || a.size(-1) != shape[1] ||
      b.shape() != with_last(a.shape(), shape[2]))
    fail(name, "shapes ", a.shape(), " and ", b.shape(), " do not fit weights of shape ", shape);
  const auto offset = parameter(name, "bias", WEFT_FORWARD(bias), shape[0], shape[0], 0);
  const auto rows = flatten(working(as_container(name, WEFT_FORWARD(weight))), 0, 1);
  const auto halfway =
      unflatten(matrix_product(name, working(WEFT_FORWARD(b)), t(rows)), -1, {shape[0], shape[1]});
  return rounded_like<CommonElement<A, B, W>>(
      sum(halfway * unsqueeze(working(as_container(name, WEFT_FORWARD(a))), -2), -1) + offset);
}

}  // namespace weft::inline WEFT_TARGET
