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
#include <span>
#include <tuple>
#include <utility>

#include "weft/ops/nn/cells.hpp"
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
  detail::AnyInteger proj_size = 0;  ///< for `lstm`: if not 0, the size that `h` is projected to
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

template <class C, std::size_t N>
void require_state(const char* operation, const std::array<C, N>& state, const Shape& leading,
                   Int projected = 0) {
  for (const C& part : state) {
    const Shape& shape = part.shape();
    if (shape.size() != leading.size() + 1 ||
        !std::equal(leading.begin(), leading.end(), shape.begin()) ||
        (projected == 0 && shape[-1] != state[0].size(-1))) {
      fail(operation, "a state of shape ", shape, " is not ", leading,
           " followed by the size of h");
    }
  }
  if (projected != 0 && (N == 1 || projected != state[0].size(-1)))
    fail(operation, "proj_size ", projected,
         " is not the size of the h of an LSTM, which has shape ", state[0].shape());
}

/// The container in which steps on `C` are computed. 16-bit reals are widened, since small changes
/// to the state would otherwise round away.
template <class C>
using WideState = ContainerFor<Working<ElementOf<C>>, C>;

template <class To, class From, std::size_t N>
std::array<To, N> converted_state(const std::array<From, N>& state) {
  return std::apply([](const auto&... each) { return std::array<To, N>{convert_to<To>(each)...}; },
                    state);
}

template <class Cell, class C, std::size_t N>
std::array<C, N> run_cell(const char* operation, const C& x, const std::array<C, N>& state,
                          const auto&... given) {
  if (x.dim() != 1 && x.dim() != 2)
    fail(operation, "inputs of shape ", x.shape(), " are neither a vector nor a batch of them");
  require_state(operation, state, splice(x.shape(), {x.dim() - 1, x.dim()}, {}));
  using W = WideState<C>;
  const std::array<W, sizeof...(given)> weights{convert_to<W>(given)...};
  const Recurrent<Cell, W> cell(operation, weights, x.size(-1), state[0].size(-1),
                                state[0].size(-1));
  return converted_state<C>(cell.step(convert_to<W>(x), converted_state<W>(state)));
}

/// Runs all layers on packed steps. `state` is [layers * directions, batch, size], and is replaced
/// by the final state.
template <class Cell, class C, std::size_t N>
C run_layers(const char* operation, const C& input, std::span<const Int> batch_sizes,
             std::array<C, N>& state, const auto& list, const RecurrentOptions& options) {
  const Int directions = options.bidirectional ? 2 : 1;
  require_between(operation, "num_layers", static_cast<double>(options.num_layers), 1, most_window);
  const Int cells = options.num_layers * directions;
  require_state(operation, state, {cells, batch_sizes[0]}, options.proj_size);
  using W = WideState<C>;
  Vector<W> weights;
  for_each_of(list, [&](const auto& weight) { weights.push_back(convert_to<W>(weight)); });
  const Int each = std::ssize(weights) / cells;
  const Int least = options.proj_size != 0 ? 3 : 2;
  if (each * cells != std::ssize(weights) || (each != least && each != least + 2)) {
    fail(operation, weights.size(), " weights are not ", least, ", or ", least + 2,
         " with biases, for each of ", cells, " layers and directions");
  }

  W x = convert_to<W>(input);
  std::array<W, N> last;
  for (std::size_t k = 0; k < N; ++k) last[k] = uninitialized<W>(operation, state[k].shape());
  for (Int i = 0; i < cells; i += directions) {
    if (i > 0)
      x = dropout(
          x, {.p = options.dropout, .training = options.training, .generator = options.generator});
    const auto one_way = [&](Int cell) {
      std::array<W, N> own;
      for (std::size_t k = 0; k < N; ++k) own[k] = convert_to<W>(state[k][cell]);
      const std::span<const W> its(weights.data() + cell * each, static_cast<std::size_t>(each));
      W output = Recurrent<Cell, W>(operation, its, x.size(1), own[0].size(-1), own.back().size(-1))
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
  require_state(operation, state, {state[0].dim() > 0 ? state[0].size(0) : 1, view_of(sizes)(0)},
                options.proj_size);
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
/// with a first cell state `c` like `h`. With `proj_size`, each layer and direction has w_hr as its
/// last weight, and `c` has the size before that projection.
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
