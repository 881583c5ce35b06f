// Recurrent layers, with PyTorch's order of gates and of weights.
//
// All layers run on packed steps, as sequence.hpp describes; an ordinary batch is the case in which
// every sequence has the same length. With batch sizes [2, 2, 1], one product applies the input
// weights to all five rows. The cell then runs three times, on 2, 2 and 1 rows of the state, and
// the second sequence keeps the state that it ended with.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "weft/ops/nn/linear.hpp"
#include "weft/ops/nn/sequence.hpp"
#include "weft/ops/random/dropout.hpp"
#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `rnn_tanh`, `rnn_relu`, `gru` and `lstm`.
struct RecurrentOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger num_layers = 1;
  detail::AnyReal dropout = 0;  ///< between layers, in training
  bool training = false;
  bool bidirectional = false;
  bool batch_first = false;
  detail::AnyGenerator generator = {};
};

/// The hidden state and the cell state of an LSTM.
template <class X>
struct LstmState {
  X h;
  X c;
};

/// The result of a recurrent layer. `output` is the last layer's hidden state at every step, and
/// `h` the final hidden state of each layer and direction.
template <class Output, class X>
struct RecurrentResult {
  Output output;
  X h;
};

/// The result of `lstm`: the fields of a `RecurrentResult`, and the final cell states `c`.
template <class Output, class X>
struct LstmResult {
  Output output;
  X h;
  X c;
};

namespace detail {

// A cell computes the next state from the linear maps of the input and of the hidden state.

template <class Activation>
struct PlainCell {
  static constexpr Int gates = 1;

  template <class C>
  static std::array<C, 1> next(const C& input, const C& hidden, const std::array<C, 1>& /*state*/) {
    return {apply_rule("rnn", Activation{}, input + hidden)};
  }
};

struct GruCell {
  static constexpr Int gates = 3;

  template <class C>
  static std::array<C, 1> next(const C& input, const C& hidden, const std::array<C, 1>& state) {
    const auto x = chunk(input, gates, -1);
    const auto h = chunk(hidden, gates, -1);
    const C candidate = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
    return {candidate + sigmoid(x[1] + h[1]) * (state[0] - candidate)};
  }
};

struct LstmCell {
  static constexpr Int gates = 4;

  template <class C>
  static std::array<C, 2> next(const C& input, const C& hidden, const std::array<C, 2>& state) {
    const auto z = chunk(input + hidden, gates, -1);
    const C c = sigmoid(z[1]) * state[1] + sigmoid(z[0]) * tanh(z[2]);
    return {sigmoid(z[3]) * tanh(c), c};
  }
};

/// One direction of one layer. Its weights are w_ih and w_hh, and optionally b_ih and b_hh.
template <class Cell, class C>
class Recurrent {
 public:
  Recurrent(const char* operation, std::span<const C> weights, Int inputs, Int size)
      : weights_(weights) {
    const Int rows = Cell::gates * size;
    const Shape shapes[] = {{rows, inputs}, {rows, size}, {rows}, {rows}};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i].shape() != shapes[i])
        fail(operation, "a weight has shape ", weights[i].shape(), ", where ", shapes[i],
             " is needed");
    }
  }

  C from_input(const C& x) const { return mapped(x, 0); }
  auto step(const C& input, const auto& state) const {
    return Cell::next(input, mapped(state[0], 1), state);
  }

  /// Runs over packed steps, leaving each sequence's last state in `state`.
  C run(const C& x, std::span<const Int> batch_sizes, bool backwards, auto& state) const {
    const auto inputs = split_with_sizes(from_input(x), batch_sizes);
    Vector<C> outputs(inputs.size(), state[0]);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::size_t time = backwards ? inputs.size() - 1 - i : i;
      const Int alive = batch_sizes[time];
      auto running = state;
      for (C& part : running) part = narrow(part, 0, 0, alive);
      running = step(inputs[time], running);
      outputs[time] = running[0];
      for (std::size_t k = 0; k < state.size(); ++k) {
        state[k] =
            alive == state[k].size(0) ? running[k] : cat({running[k], slice(state[k], 0, alive)});
      }
    }
    return cat(outputs);
  }

 private:
  C mapped(const C& x, std::size_t which) const {
    return weights_.size() == 2 ? linear(x, weights_[which])
                                : linear(x, weights_[which], weights_[which + 2]);
  }

  std::span<const C> weights_;
};

template <class C, std::size_t N>
void require_state(const char* operation, const std::array<C, N>& state, const Shape& leading) {
  const Shape& shape = state[0].shape();
  if (shape.size() != leading.size() + 1 ||
      splice(shape, {rank_of(leading), rank_of(shape)}, {}) != leading ||
      state.back().shape() != shape) {
    fail(operation, "a state of shape ", state.back().shape(), " is not ", leading,
         " followed by the size of h");
  }
}

/// The container in which steps on `C` are computed. 16-bit reals are widened, since small changes
/// to the state would otherwise round away.
template <class C>
using WideState = ContainerFor<Working<ElementOf<C>>, C>;

template <class To, class From, std::size_t N>
std::array<To, N> converted_state(const std::array<From, N>& state) {
  std::array<To, N> result;
  for (std::size_t k = 0; k < N; ++k) result[k] = convert_to<To>(state[k]);
  return result;
}

template <class Cell, class C, std::size_t N>
std::array<C, N> run_cell(const char* operation, const C& x, const std::array<C, N>& state,
                          const auto&... given) {
  if (x.dim() != 1 && x.dim() != 2)
    fail(operation, "inputs of shape ", x.shape(), " are neither a vector nor a batch of them");
  require_state(operation, state, splice(x.shape(), {x.dim() - 1, x.dim()}, {}));
  using W = WideState<C>;
  const std::array<W, sizeof...(given)> weights{convert_to<W>(given)...};
  const Recurrent<Cell, W> cell(operation, weights, x.size(-1), state[0].size(-1));
  return converted_state<C>(
      cell.step(cell.from_input(convert_to<W>(x)), converted_state<W>(state)));
}

/// Runs all layers on packed steps. `state` is [layers * directions, batch, size], and is replaced
/// by the final state.
template <class Cell, class C, std::size_t N>
C run_layers(const char* operation, const C& input, std::span<const Int> batch_sizes,
             std::array<C, N>& state, const auto& list, const RecurrentOptions& options) {
  const Int directions = options.bidirectional ? 2 : 1;
  require_between(operation, "num_layers", static_cast<double>(options.num_layers), 1, most_window);
  const Int cells = options.num_layers * directions;
  require_state(operation, state, {cells, batch_sizes[0]});
  using W = WideState<C>;
  Vector<W> weights;
  for_each_of(list, [&](const auto& weight) { weights.push_back(convert_to<W>(weight)); });
  const Int each = std::ssize(weights) / cells;
  if (each * cells != std::ssize(weights) || (each != 2 && each != 4)) {
    fail(operation, weights.size(), " weights are not 2, or 4 with biases, for each of ", cells,
         " layers and directions");
  }

  W x = convert_to<W>(input);
  std::array<W, N> last;
  for (W& part : last) part = uninitialized<W>(operation, state[0].shape());
  for (Int i = 0; i < cells; i += directions) {
    if (i > 0)
      x = dropout(
          x, {.p = options.dropout, .training = options.training, .generator = options.generator});
    const auto one_way = [&](Int cell) {
      std::array<W, N> own;
      for (std::size_t k = 0; k < N; ++k) own[k] = convert_to<W>(state[k][cell]);
      const std::span<const W> its(weights.data() + cell * each, static_cast<std::size_t>(each));
      W output = Recurrent<Cell, W>(operation, its, x.size(1), own[0].size(-1))
                     .run(x, batch_sizes, cell > i, own);
      for (std::size_t k = 0; k < N; ++k) last[k][cell] = own[k];
      return output;
    };
    x = directions == 1 ? one_way(i) : cat({one_way(i), one_way(i + 1)}, 1);
  }
  state = converted_state<C>(last);
  return convert_to<C>(x);
}

template <class Cell, class C, std::size_t N>
C run_sequences(const char* operation, Operand auto&& given, std::array<C, N>& state,
                const auto& weights, const RecurrentOptions& options) {
  C x = convert_to<C>(WEFT_FORWARD(given));
  const bool batched = x.dim() == 3;
  const Int time = batched && options.batch_first ? 1 : 0;
  if ((!batched && x.dim() != 2) || x.size(time) == 0)
    fail(operation, "shape ", x.shape(), " is not a sequence of vectors, or a batch of them");
  x = batched ? transpose(x, 0, time) : unsqueeze(x, 1);
  for (C& part : state) part = batched ? part : unsqueeze(part, -2);
  const Vector<Deferred<Int, C>> batch_sizes(static_cast<std::size_t>(x.size(0)), x.size(1));
  x = unflatten(run_layers<Cell>(operation, flatten(x, 0, 1), batch_sizes, state, weights, options),
                0, {x.size(0), x.size(1)});
  for (C& part : state) part = batched ? part : squeeze(part, 1);
  return batched ? contiguous(transpose(x, 0, time)) : squeeze(x, 1);
}

template <class Cell, class C, std::size_t N, class X>
PackedSequence<C> run_sequences(const char* operation, const PackedSequence<X>& x,
                                std::array<C, N>& state, const auto& weights,
                                const RecurrentOptions& options) {
  require_packed(operation, x);
  if (x.data.dim() != 2)
    fail(operation, "packed data of shape ", x.data.shape(), " are not vectors");
  const auto sizes = contiguous(x.batch_sizes);
  require_state(operation, state, {state[0].dim() > 0 ? state[0].size(0) : 1, view_of(sizes)(0)});
  for (C& part : state) part = index_select(part, 1, x.sorted_indices);
  C data = run_layers<Cell>(operation, convert_to<C>(x.data),
                            {data_of(sizes), static_cast<std::size_t>(sizes.numel())}, state,
                            weights, options);
  for (C& part : state) part = index_select(part, 1, x.unsorted_indices);
  return {std::move(data), x.batch_sizes, x.sorted_indices, x.unsorted_indices};
}

template <class X>
struct StepsOf : std::type_identity<X> {};

template <class X>
struct StepsOf<PackedSequence<X>> : std::type_identity<X> {};

template <class... X>
using StateFor =
    ContainerFor<RealOf<CommonElement<typename StepsOf<std::remove_cvref_t<X>>::type...>>,
                 typename StepsOf<std::remove_cvref_t<X>>::type...>;

}  // namespace detail

// `name(x, h, weights)` for sequences, and `name_cell(x, h, w_ih, w_hh[, b_ih, b_hh])`
// for one step.
#define WEFT_RECURRENT(name, Cell)                                                       \
  template <class X, Operand H, detail::OperandList List>                                \
  auto name(X&& x, H&& h, const List& weights, const RecurrentOptions& options = {}) {   \
    using namespace detail;                                                              \
    using C = StateFor<X, H, CommonContainer<List>>;                                     \
    std::array state{convert_to<C>(WEFT_FORWARD(h))};                                    \
    auto output = run_sequences<Cell>(#name, WEFT_FORWARD(x), state, weights, options);  \
    return RecurrentResult<decltype(output), C>{std::move(output), std::move(state[0])}; \
  }                                                                                      \
  template <Operand W>                                                                   \
  auto name(auto&& x, Operand auto&& h, std::initializer_list<W> weights,                \
            const RecurrentOptions& options = {}) {                                      \
    return name(WEFT_FORWARD(x), WEFT_FORWARD(h), std::span(weights), options);          \
  }                                                                                      \
  template <Operand X, Operand H, Operand... W>                                          \
    requires(sizeof...(W) == 2 || sizeof...(W) == 4)                                     \
  auto name##_cell(X&& x, H&& h, const W&... weights) {                                  \
    using namespace detail;                                                              \
    using C = StateFor<X, H, W...>;                                                      \
    return run_cell<Cell>(#name "_cell", convert_to<C>(WEFT_FORWARD(x)),                 \
                          std::array{convert_to<C>(WEFT_FORWARD(h))}, weights...)[0];    \
  }

/// A recurrent layer with tanh, or with `_cell`, one step of it. It gives `[output, h]` for `x` of
/// [time, batch, input], [time, input] or a `PackedSequence`, and a first `h` of
/// [layers * directions, batch, size]. For each layer and direction, `weights` has w_ih and w_hh,
/// and then b_ih and b_hh if there are biases.
WEFT_RECURRENT(rnn_tanh, PlainCell<Tanh>)
/// A recurrent layer with relu, or one step of it. The arguments are those of `rnn_tanh`.
WEFT_RECURRENT(rnn_relu, PlainCell<Relu>)
/// A gated recurrent unit, or one step of it. The arguments are those of `rnn_tanh`.
WEFT_RECURRENT(gru, GruCell)

#undef WEFT_RECURRENT

/// A long short-term memory, which gives `[output, h, c]`. The arguments are those of `rnn_tanh`,
/// with a first cell state `c` in the shape of `h`.
template <class X, Operand H, Operand S, detail::OperandList List>
auto lstm(X&& x, H&& h, S&& c, const List& weights, const RecurrentOptions& options = {}) {
  using namespace detail;
  using C = StateFor<X, H, S, CommonContainer<List>>;
  std::array state{convert_to<C>(WEFT_FORWARD(h)), convert_to<C>(WEFT_FORWARD(c))};
  auto output = run_sequences<LstmCell>("lstm", WEFT_FORWARD(x), state, weights, options);
  return LstmResult<decltype(output), C>{std::move(output), std::move(state[0]),
                                         std::move(state[1])};
}

template <Operand W>
auto lstm(auto&& x, Operand auto&& h, Operand auto&& c, std::initializer_list<W> weights,
          const RecurrentOptions& options = {}) {
  return lstm(WEFT_FORWARD(x), WEFT_FORWARD(h), WEFT_FORWARD(c), std::span(weights), options);
}

/// `[h, c]` after one step of an LSTM. The weights are w_ih and w_hh, and optionally b_ih and b_hh.
template <Operand X, Operand H, Operand S, Operand... W>
  requires(sizeof...(W) == 2 || sizeof...(W) == 4)
auto lstm_cell(X&& x, H&& h, S&& c, const W&... weights) {
  using namespace detail;
  using C = StateFor<X, H, S, W...>;
  auto [next_h, next_c] = run_cell<LstmCell>(
      "lstm_cell", convert_to<C>(WEFT_FORWARD(x)),
      std::array{convert_to<C>(WEFT_FORWARD(h)), convert_to<C>(WEFT_FORWARD(c))}, weights...);
  return LstmState<C>{std::move(next_h), std::move(next_c)};
}

}  // namespace weft::inline WEFT_TARGET
