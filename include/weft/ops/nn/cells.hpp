// The cells of recurrent layers, and one direction of one layer.
//
// A cell's formula gets the gates of the input and of the hidden state. Under tracking those are
// tensors. Otherwise they are packs, so that a step is one product and one loop.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <span>

#include "weft/ops/nn/linear.hpp"
#include "weft/ops/shape/join.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::detail {

template <class Rule>
struct PlainCell {
  static constexpr Int gates = 1;

  template <class C>
  WEFT_INLINE static std::array<C, 1> next(const auto& x, const auto& h,
                                           const std::array<C, 1>& /*state*/) {
    return {apply_rule("rnn", Rule{}, x[0] + h[0])};
  }
};

struct GruCell {
  static constexpr Int gates = 3;

  template <class C>
  WEFT_INLINE static std::array<C, 1> next(const auto& x, const auto& h,
                                           const std::array<C, 1>& state) {
    const C candidate = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
    return {candidate + sigmoid(x[1] + h[1]) * (state[0] - candidate)};
  }
};

struct LstmCell {
  static constexpr Int gates = 4;

  template <class C>
  WEFT_INLINE static std::array<C, 2> next(const auto& x, const auto& h,
                                           const std::array<C, 2>& state) {
    const C c = sigmoid(x[1] + h[1]) * state[1] + sigmoid(x[0] + h[0]) * tanh(x[2] + h[2]);
    return {sigmoid(x[3] + h[3]) * tanh(c), c};
  }
};

/// Runs a cell on so many dense `rows`. It reads the last part of the state from `carried`, which
/// may be where it writes.
template <class Cell, class T, std::size_t N>
WEFT_KERNEL void run_gates(Int rows, Int size, const T* input, const T* hidden, const T* carried,
                           std::array<T*, N> next) {
  using R = simd::Register<T>;
  using P = Pack<T, R::size>;
  constexpr Int lanes = R::size;
  for (Int row = 0; row < rows; ++row) {
    for (Int j = 0; j < size; j += lanes) {
      const Int count = std::min(lanes, size - j);
      const auto load = [count](const T* from) WEFT_LAMBDA {
        P pack;
        pack.registers[0] =
            count == lanes ? R::load_unaligned(from) : simd::load_first(from, count, R(0));
        return pack;
      };
      P x[Cell::gates];
      P h[Cell::gates];
      unroll<Cell::gates>([&](Int g) WEFT_LAMBDA {
        const Int at = (row * Cell::gates + g) * size + j;
        x[g] = load(input + at), h[g] = load(hidden + at);
      });
      std::array<P, N> state;
      state.fill(load(carried + row * size + j));
      state = Cell::next(x, h, state);
      for (std::size_t k = 0; k < N; ++k) {
        T* const to = next[k] + row * size + j;
        count == lanes ? simd::store(to, state[k])
                       : simd::store_first(to, count, state[k].registers[0]);
      }
    }
  }
}

/// One direction of one layer. Its weights are w_ih and w_hh, then optionally b_ih and b_hh, and
/// then optionally w_hr.
template <class Cell, class C>
class Recurrent {
 public:
  /// `h` has so many `outputs`, and a gate has this `size`. They differ only under a projection.
  Recurrent(const char* operation, std::span<const C> weights, Int inputs, Int outputs, Int size)
      : operation_(operation), weights_(weights), outputs_(outputs), size_(size) {
    const auto require = [&](const C& weight, const Shape& shape) {
      if (weight.shape() != shape)
        fail(operation, "a weight has shape ", weight.shape(), ", where ", shape, " is needed");
    };
    require(weights[0], {rows(), inputs}), require(weights[1], {rows(), outputs});
    if (has_biases()) require(weights[2], rows()), require(weights[3], rows());
    if (projects()) require(weights.back(), {outputs, size});
  }

  /// The state after one step on a vector, or on a batch of them.
  template <std::size_t N>
  std::array<C, N> step(const C& x, const std::array<C, N>& state) const {
    if constexpr (is_fused) {
      std::array<C, N> next;
      std::array<T*, N> places;
      for (std::size_t k = 0; k < N; ++k)
        next[k] = allocate_tensor<T>(operation_, state[k].shape()), places[k] = data_of(next[k]);
      const Int batch = x.dim() == 2 ? x.size(0) : 1;
      Scratch<8192> scratch;
      T* const gates = scratch.take<T>(2 * batch * rows());
      map_rows(DenseArgument<T>(operation_, x).data(), batch, 0, gates);
      map_rows(DenseArgument<T>(operation_, state[0]).data(), batch, 1, gates + batch * rows());
      run_gates<Cell>(batch, size_, gates, gates + batch * rows(),
                      DenseArgument<T>(operation_, state.back()).data(), places);
      return next;
    } else {
      return advance(mapped(x, 0), state);
    }
  }

  /// Runs over packed steps, leaving each sequence's last state in `state`. One product serves all
  /// the inputs.
  template <std::size_t N>
  C run(const C& x, std::span<const Int> batch_sizes, bool backwards,
        std::array<C, N>& state) const {
    if constexpr (is_fused) {
      return run_in_place(mapped(x, 0), batch_sizes, backwards, state);
    } else {
      const auto inputs = split_with_sizes(mapped(x, 0), batch_sizes);
      Vector<C> outputs(inputs.size(), state[0]);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::size_t time = backwards ? inputs.size() - 1 - i : i;
        const Int alive = batch_sizes[time];
        auto running = state;
        for (C& part : running) part = narrow(part, 0, 0, alive);
        running = advance(inputs[time], running);
        outputs[time] = running[0];
        for (std::size_t k = 0; k < N; ++k)
          state[k] =
              alive == state[k].size(0) ? running[k] : cat({running[k], slice(state[k], 0, alive)});
      }
      return cat(outputs);
    }
  }

 private:
  using T = ElementOf<C>;
  static constexpr bool is_fused = !Tracked<C> && std::floating_point<T>;

  Int rows() const { return Cell::gates * size_; }
  bool has_biases() const { return weights_.size() >= 4; }
  bool projects() const { return weights_.size() % 2 == 1; }

  C mapped(const C& x, std::size_t which) const {
    return has_biases() ? linear(x, weights_[which], weights_[which + 2])
                        : linear(x, weights_[which]);
  }

  auto advance(const C& input, const auto& state) const {
    auto next = Cell::next(chunk(input, Cell::gates, -1),
                           chunk(mapped(state[0], 1), Cell::gates, -1), state);
    if (projects()) next[0] = linear(next[0], weights_.back());
    return next;
  }

  /// `y` becomes the linear map of so many dense rows, by weight number `which`.
  void map_rows(const T* x, Int batch, std::size_t which, T* y) const {
    const C& w = weights_[which];
    const DenseArgument<T> bias = which < 2 && has_biases()
                                      ? DenseArgument<T>(operation_, weights_[which + 2])
                                      : DenseArgument<T>(operation_, none);
    const Int n = w.size(0);
    const Int k = w.size(1);
    for (Int i = 0; k == 0 && i < batch * n; ++i) y[i] = bias.data() ? bias.data()[i % n] : 0;
    if (batch == 0 || w.numel() == 0) return;
    multiply_matrices<T, T>({batch, n, k}, {x, k}, {data_of(w), w.stride(1), w.stride(0)}, {y, n},
                            false, {.bias = bias.data()});
  }

  template <std::size_t N>
  C run_in_place(const C& inputs, std::span<const Int> batch_sizes, bool backwards,
                 std::array<C, N>& state) const {
    const C output = allocate_tensor<T>(operation_, {inputs.size(0), outputs_});
    std::array<T*, N> places;
    for (std::size_t k = 0; k < N; ++k) state[k] = clone(state[k]), places[k] = data_of(state[k]);
    T* const h = places[0];
    Scratch<8192> scratch;
    T* const hidden = scratch.take<T>(batch_sizes[0] * (rows() + size_));
    if (projects()) places[0] = hidden + batch_sizes[0] * rows();
    for (std::size_t i = 0, done = 0; i < batch_sizes.size(); ++i) {
      const Int alive = batch_sizes[backwards ? batch_sizes.size() - 1 - i : i];
      const Int first =
          backwards ? inputs.size(0) - static_cast<Int>(done) - alive : static_cast<Int>(done);
      map_rows(h, alive, 1, hidden);
      run_gates<Cell>(alive, size_, data_of(inputs) + first * rows(), hidden, places.back(),
                      places);
      if (projects()) map_rows(places[0], alive, weights_.size() - 1, h);
      std::copy_n(h, alive * outputs_, data_of(output) + first * outputs_);
      done += static_cast<std::size_t>(alive);
    }
    return output;
  }

  const char* operation_;
  std::span<const C> weights_;
  Int outputs_;
  Int size_;
};

}  // namespace weft::detail
