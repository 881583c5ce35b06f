// Recurrent layers and cells that hold their weights.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/modules/linear.hpp"
#include "weft/ops/nn/recurrent.hpp"

namespace weft::inline WEFT_TARGET {
namespace nn {

/// The options of `GRU` and `LSTM`.
struct RecurrentOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
  detail::AnyInteger proj_size = 0;  ///< only for `LSTM`
};

}  // namespace nn

namespace detail {

/// The weights of all layers and directions, in PyTorch's order and under its names.
template <class P, Int Gates>
class RecurrentWeights {
 public:
  /// Lists its tensors and its mode.
  void parts(nn::Parts& list) {
    for (std::size_t i = 0; i < weights.size(); ++i) list(names_[i], weights[i]);
    list.mode(options.training);
  }

  std::vector<Unpacked<P>> weights;
  RecurrentOptions options;

 protected:
  /// A cell has no numbers of layers in its names.
  RecurrentWeights(Int inputs, Int size, const nn::RecurrentOptions& o, bool is_cell)
      : options{.num_layers = o.num_layers,
                .dropout = o.dropout,
                .training = true,
                .bidirectional = o.bidirectional,
                .batch_first = o.batch_first,
                .proj_size = o.proj_size},
        size_(size) {
    require_between("nn", "num_layers", static_cast<double>(o.num_layers), 1, 65536);
    require_between("nn", "proj_size", static_cast<double>(o.proj_size), 0,
                    Gates == 4 ? static_cast<double>(size - 1) : 0);
    for (Int layer = 0; layer < o.num_layers; ++layer, inputs = directions() * outputs()) {
      for (Int direction = 0; direction < directions(); ++direction) {
        const auto add = [&](const char* name, const Shape& shape) {
          names_.push_back(
              is_cell ? name : text_from(name, "_l", layer, direction == 1 ? "_reverse" : ""));
          weights.push_back(uniform_parameter<Unpacked<P>>(shape, usual_bound(size)));
        };
        add("weight_ih", {Gates * size, inputs}), add("weight_hh", {Gates * size, outputs()});
        if (o.bias) add("bias_ih", Gates * size), add("bias_hh", Gates * size);
        if (o.proj_size != 0) add("weight_hr", {outputs(), size});
      }
    }
  }

  /// The first `h` or `c` of some sequences.
  template <class X>
  auto zero_state(const X& x, bool is_c) const {
    Shape shape{options.num_layers * directions(), is_c ? size_ : outputs()};
    if constexpr (Operand<X>) {
      if (x.dim() == 3) shape = splice(shape, {1, 1}, x.size(options.batch_first ? 0 : 1));
    } else {
      shape = splice(shape, {1, 1}, x.sorted_indices.numel());
    }
    return zeros<ElementOf<Unpacked<P>>>(shape);
  }

  /// `cell(w_ih, w_hh)`, with the biases too if there are any.
  auto with_weights(const auto& cell) const {
    return weights.size() == 2 ? cell(weights[0], weights[1])
                               : cell(weights[0], weights[1], weights[2], weights[3]);
  }

 private:
  Int directions() const { return options.bidirectional ? 2 : 1; }
  Int outputs() const { return options.proj_size != 0 ? options.proj_size.value : size_; }

  Int size_;
  std::vector<std::string> names_;
};

}  // namespace detail

namespace nn {

/// `gru`, with its weights.
template <class P = Var<float>>
struct GRU : detail::RecurrentWeights<P, 3> {
  /// The sizes are those of one input, and of the hidden state.
  GRU(std::int64_t input_size, std::int64_t hidden_size, const RecurrentOptions& settings = {})
      : GRU::RecurrentWeights(input_size, hidden_size, settings, false) {}

  /// `[output, h]`, from a first state `h`.
  auto operator()(auto&& x, Operand auto&& h) const {
    return gru(WEFT_FORWARD(x), WEFT_FORWARD(h), this->weights, this->options);
  }
  /// The same from zeros.
  auto operator()(auto&& x) const { return (*this)(WEFT_FORWARD(x), this->zero_state(x, false)); }
};

/// `lstm`, with its weights.
template <class P = Var<float>>
struct LSTM : detail::RecurrentWeights<P, 4> {
  /// The sizes are those of one input, and of the cell state.
  LSTM(std::int64_t input_size, std::int64_t hidden_size, const RecurrentOptions& settings = {})
      : LSTM::RecurrentWeights(input_size, hidden_size, settings, false) {}

  /// `[output, h, c]`, from the first states `h` and `c`.
  auto operator()(auto&& x, Operand auto&& h, Operand auto&& c) const {
    return lstm(WEFT_FORWARD(x), WEFT_FORWARD(h), WEFT_FORWARD(c), this->weights, this->options);
  }
  /// The same from zeros.
  auto operator()(auto&& x) const {
    return (*this)(WEFT_FORWARD(x), this->zero_state(x, false), this->zero_state(x, true));
  }
};

/// `gru_cell`, with its weights.
template <class P = Var<float>>
struct GRUCell : detail::RecurrentWeights<P, 3> {
  /// The sizes are those of `GRU`.
  GRUCell(std::int64_t input_size, std::int64_t hidden_size, const LinearOptions& settings = {})
      : GRUCell::RecurrentWeights(input_size, hidden_size, {.bias = settings.bias}, true) {}

  /// The next `h`.
  auto operator()(Operand auto&& x, Operand auto&& h) const {
    return this->with_weights(
        [&](const auto&... all) { return gru_cell(WEFT_FORWARD(x), WEFT_FORWARD(h), all...); });
  }
};

/// `lstm_cell`, with its weights.
template <class P = Var<float>>
struct LSTMCell : detail::RecurrentWeights<P, 4> {
  /// The sizes are those of `LSTM`.
  LSTMCell(std::int64_t input_size, std::int64_t hidden_size, const LinearOptions& settings = {})
      : LSTMCell::RecurrentWeights(input_size, hidden_size, {.bias = settings.bias}, true) {}

  /// The next `[h, c]`.
  auto operator()(Operand auto&& x, Operand auto&& h, Operand auto&& c) const {
    return this->with_weights([&](const auto&... all) {
      return lstm_cell(WEFT_FORWARD(x), WEFT_FORWARD(h), WEFT_FORWARD(c), all...);
    });
  }
};

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
