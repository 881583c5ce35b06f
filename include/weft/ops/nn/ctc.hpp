// Connectionist temporal classification, from Graves, Fernández, Gomez and Schmidhuber (2006).
//
// With `-` for the blank, the target "ab" has the states `- a - b -`. Over three steps, the paths
// "aab", "abb", "-ab", "a-b" and "ab-" all spell it, and its likelihood is the sum of theirs. The
// loop keeps the log-probability of being in each state, and advances all states at once. It is
// composed of differentiable operations, so it needs no backward recursion of its own.
#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "weft/ops/nn/loss.hpp"
#include "weft/ops/shape/pad.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `ctc_loss`.
struct CtcOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger blank = 0;
  std::string_view reduction =
      "mean";                  ///< of each loss over the length of its target; or "sum", or "none"
  bool zero_infinity = false;  ///< whether a target that no alignment gives costs 0
};

namespace detail {

/// The states of each target: its labels, with a blank before, between and after them. `targets`
/// has a row for each target, or is a vector that holds them end to end.
template <class Indices>
Indices ctc_states(const Indices& targets, const Indices& lengths, Int classes, Int blank) {
  const bool rows = targets.dim() == 2 && targets.size(0) == lengths.numel();
  const Int room = rows ? targets.size(1) : targets.numel();
  Int total = 0;
  Int longest = 0;
  for (const Int length : view_of(lengths)) {
    if (length < 0 || length > room)
      fail("ctc_loss", "target length ", length, " is not between 0 and ", room);
    total += length;
    longest = std::max(longest, length);
  }
  if (!rows && (targets.dim() != 1 || total != room)) {
    fail("ctc_loss", "targets of shape ", targets.shape(), " are neither ", lengths.numel(),
         " rows nor ", total, " labels");
  }
  Indices states = filled<Int>("ctc_loss", {lengths.numel(), 2 * longest + 1}, blank);
  const View length_of = view_of(lengths);
  for (Int item = 0, start = 0; item < lengths.numel();
       start += rows ? room : length_of(item), ++item) {
    for (Int i = 0; i < length_of(item); ++i) {
      const Int label = view_of(states)(item, 2 * i + 1) = data_of(targets)[start + i];
      if (label < 0 || label >= classes)
        fail("ctc_loss", "there is no class ", label, " among ", classes);
    }
  }
  return states;
}

}  // namespace detail

/// The negative log-likelihood of each target, over all its alignments with the first
/// `input_lengths` steps of log-probabilities of [time, batch, class] or [time, class].
template <Operand X>
auto ctc_loss(X&& log_probs, Operand auto&& targets, Operand auto&& input_lengths,
              Operand auto&& target_lengths, const CtcOptions& options = {}) {
  using namespace detail;
  using T = Working<ElementOf<X>>;
  using C = ContainerFor<T, X>;
  const char* name = "ctc_loss";
  const bool batched = log_probs.dim() == 3;
  if (!batched && log_probs.dim() != 2)
    fail(name, "shape ", log_probs.shape(), " is not [time, batch, class]");
  C logs = convert_to<C>(WEFT_FORWARD(log_probs));
  if (!batched) logs = unsqueeze(logs, 1);
  const Int batch = logs.size(1);
  const auto steps = flatten(index_values(name, WEFT_FORWARD(input_lengths)));
  const auto lengths = flatten(index_values(name, WEFT_FORWARD(target_lengths)));
  if (steps.numel() != batch || lengths.numel() != batch)
    fail(name, "a batch of ", batch, " needs as many lengths of each kind");
  if (!all(steps >= 0 && steps <= logs.size(0)).item())
    fail(name, "the input lengths must be from 0 to ", logs.size(0));
  if (options.blank < 0 || options.blank >= logs.size(2))
    fail(name, "the blank ", options.blank.value, " is not among ", logs.size(2), " classes");
  const auto states =
      ctc_states(index_values(name, WEFT_FORWARD(targets)), lengths, logs.size(2), options.blank);

  // At each step a path stays, moves on by one state, or skips a blank between labels that differ.
  // Two unreachable states are put in front, so that each of those moves reads a slice.
  const Int count = states.size(1);
  const auto skips = eval(
      states != constant_pad_nd(states, {2, count > 1 ? -2 : -1}, -1)[{Slice(), Slice(0, count)}]);
  const C emissions = weft::gather(logs, 2, expand(states, {logs.size(0), batch, count}));
  auto start = filled<T>(name, {batch, count + 2}, -infinity());
  select(start, 1, 2) = 0;
  C paths = convert_to<C>(start);
  for (Int time = 0; time < logs.size(0); ++time) {
    const auto from = [&](Int back) { return narrow(paths, 1, 2 - back, count); };
    // The mask gets a loop of its own, since its narrow elements would widen every pack of the
    // next.
    const C skipped = where(skips, from(2), -infinity());
    const auto next = logaddexp(logaddexp(from(0), from(1)), skipped) + emissions[time];
    paths = constant_pad_nd(where(unsqueeze(steps, 1) > time, next, from(0)), {2, 0}, -infinity());
  }

  const auto ending = [&](Int offset) {
    return select(weft::gather(paths, 1, unsqueeze(2 * lengths + offset, 1)), 1, 0);
  };
  C losses = -logaddexp(ending(2), ending(1));
  if (options.zero_infinity) losses = where(isposinf(losses), 0, losses);
  if (options.reduction == "mean") losses = losses / clamp_min(lengths, 1);
  if (!batched) losses = losses[0];
  return reduced_loss<X>(
      name, [&](double share) { return losses * share; }, options.reduction, batch);
}

}  // namespace weft::inline WEFT_TARGET
