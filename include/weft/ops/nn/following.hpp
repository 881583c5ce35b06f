// What a layer may be given to apply to its result: a residual to add, and then an activation.
//
//     linear(x, w, bias, skip, nn::ReLU())  is  relu(linear(x, w, bias) + skip)
//
// On plain tensors they become the epilogue of the kernel. Under tracking they are simply computed.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/kernels/product/terms.hpp"
#include "weft/ops/nn/activations.hpp"
#include "weft/ops/nn/arguments.hpp"
#include "weft/simd/partial.hpp"

namespace weft::detail {

struct NoActivation {};

/// A function that `map` could take.
template <class F>
concept Activation = role_of<F> == Role::foreign &&
                     std::invocable<const F&, Pack<float, simd::Register<float>::size>>;

template <class F, class T>
WEFT_KERNEL void activate_row(const void* erased, T* row, Int count) {
  using P = Pack<T, simd::Register<T>::size>;
  constexpr Int lanes = P::lanes;
  const F f = *static_cast<const F*>(erased);
  for (; count > 0; count -= lanes, row += lanes) {
    P x;
    x.registers[0] = count >= lanes
                         ? P::register_type::load_unaligned(row)
                         : simd::load_first(row, count, typename P::register_type(row[0]));
    const P y = simd::convert<T>(f(x));
    count >= lanes ? simd::store(row, y) : simd::store_first(row, count, y.registers[0]);
  }
}

template <class Residual, class F>
struct Following {
  static constexpr bool adds = !Absent<Residual>;

  /// Whether a kernel of `T` can do it.
  template <class T>
  static constexpr bool suits() {
    if constexpr (!std::same_as<F, NoActivation>) {
      if (!std::same_as<MappedElement<MapResult<F, Tensor<T>>>, T>) return false;
    }
    if constexpr (adds) return !Tracked<Residual> && std::same_as<ElementOf<Residual>, T>;
    if constexpr (!adds) return true;
  }

  void require_shape([[maybe_unused]] const char* operation,
                     [[maybe_unused]] const Shape& result) const {
    if constexpr (adds) {
      if (residual.shape() != result)
        fail(operation, "a residual of shape ", residual.shape(),
             " does not fit a result of shape ", result);
    }
  }

  /// The epilogue for the new result `y`. `kept` holds the residual, if it had to be laid out anew.
  template <class T>
  Epilogue<T> epilogue([[maybe_unused]] const Tensor<T>& y, const T* bias,
                       [[maybe_unused]] Tensor<T>& kept) const {
    Epilogue<T> all{.bias = bias, .rectifies = std::same_as<F, nn::ReLU>};
    if constexpr (adds) {
      if constexpr (role_of<Residual> == Role::container) {
        if (residual.strides() == y.strides()) all.residual = data_of(residual);
      }
      if (!all.residual) {
        kept = as_strided(allocate_tensor<T>("residual", y.numel()), y.shape(), y.strides(), 0);
        store("residual", kept, residual);
        all.residual = data_of(kept);
      }
    }
    if constexpr (!std::same_as<F, NoActivation> && !std::same_as<F, nn::ReLU>)
      all.activation = activate_row<F, T>, all.context = &activation;
    return all;
  }

  /// The same, computed after the layer.
  template <class Y>
  auto applied_to(const char* operation, Y y) const {
    require_shape(operation, y.shape());
    const auto summed = [&] {
      if constexpr (adds) return std::move(y) + residual;
      if constexpr (!adds) return std::move(y);
    };
    if constexpr (std::same_as<F, NoActivation>) {
      return eval(summed());
    } else {
      return eval(map(activation, summed()));
    }
  }

  const Residual& residual;
  F activation;
};

inline auto following() { return Following<std::nullopt_t, NoActivation>{none, {}}; }

template <Activation F>
auto following(const F& activation) {
  return Following<std::nullopt_t, F>{none, activation};
}

template <Operand R, class F = NoActivation>
  requires(std::same_as<F, NoActivation> || Activation<F>)
auto following(R&& residual, const F& activation = {}) {
  require_fresh("residual", WEFT_FORWARD(residual));
  return Following<std::remove_cvref_t<R>, F>{residual, activation};
}

/// Nothing, a residual, an activation, or both.
template <class... Then>
concept Follow = requires(Then&&... then) { detail::following(WEFT_FORWARD(then)...); };

}  // namespace weft::detail
