// A sequence of modules, and dropout.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "weft/modules/model.hpp"
#include "weft/ops/random/dropout.hpp"

namespace weft::inline WEFT_TARGET {
namespace nn {

/// `dropout` in training, and otherwise nothing.
struct Dropout {
  /// `x`, with each element dropped with the probability `p`.
  auto operator()(Operand auto&& x) const {
    return dropout(WEFT_FORWARD(x), {.p = p, .training = training});
  }

  /// Lists its mode.
  void parts(Parts& list) { list.mode(training); }

  double p = 0.5;
  bool training = true;
};

/// Applies modules, or any other functions of one tensor, one after the other. As in PyTorch, they
/// are named by their numbers.
template <class... Layers>
struct Sequential {
  /// It holds copies of them, which share their tensors.
  explicit(sizeof...(Layers) == 1) Sequential(Layers... given) : layers(std::move(given)...) {}

  /// The result of the last one.
  auto operator()(Operand auto&& x) const { return from<0>(WEFT_FORWARD(x)); }

  /// Lists those that have parts.
  void parts(Parts& list) {
    const auto add = [&, number = 0]<class L>([[maybe_unused]] L& layer) mutable {
      if constexpr (detail::Model<L>) list(detail::text_from(number), layer);
      ++number;
    };
    std::apply([next = add](auto&... each) mutable { (next(each), ...); }, layers);
  }

  std::tuple<Layers...> layers;

 private:
  template <std::size_t First>
  auto from(auto&& x) const {
    if constexpr (First == sizeof...(Layers)) {
      return weft::eval(WEFT_FORWARD(x));
    } else {
      return from<First + 1>(std::get<First>(layers)(WEFT_FORWARD(x)));
    }
  }
};

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
