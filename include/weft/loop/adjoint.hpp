// The driver of adjoint loops, whose outputs are added to gradients. An output that is broadcast
// collects many terms, and gets them summed as carefully as any reduction.
//
// For `y = x * w`, with `x` of [1000, 3] and `w` of [3], the loop computes `g * w` and `g * x` for
// all 3000 elements. The first is added to the gradient of `x` at once. The second goes to a
// temporary, which the driver of reductions then sums into the 3 elements of the gradient of `w`.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "weft/core/storage.hpp"
#include "weft/loop/pointwise.hpp"
#include "weft/loop/reduce.hpp"

namespace weft::detail {

/// A copy of a loop's ports, in which some outputs go to temporaries that are summed into them
/// later.
class PartialSums {
 public:
  PartialSums(std::span<const Port> ports, std::span<const Summation* const> summations)
      : ports_(ports.begin(), ports.end(), &scratch_), summations_(summations) {}

  std::span<Port> ports() { return ports_; }
  std::span<Port> outputs() { return ports().last(summations_.size()); }

  /// Sends output `i` to a temporary of `shape`, which is cleared if it is to be added to.
  void divert(std::size_t i, const Shape& shape, Access access) {
    Port& port = outputs()[i];
    const Summation* summation = summations_[i];
    Ref<Header> terms = allocate_storage(Layout::dense("backward", shape), port.mover->size);
    if (access == Access::add) summation->fold->reset(terms->data, terms->layout.numel());
    const ElementMover* mover = access == Access::add ? port.mover : summation->fold->mover;
    const Port target = std::exchange(port, {terms->data, &terms->layout, mover, access});
    diverted_.push_back({std::move(terms), target, i, {}, 0});
  }

  /// Gives output `i`, which has the shape `slice`, a temporary for each piece of dimension `d`.
  void divert_pieces(std::size_t i, const Shape& slice, Int d, Int pieces) {
    Shape shape = slice;
    shape[d] = pieces;
    divert(i, shape, Access::add);
    Diverted& latest = diverted_.back();
    const Layout& whole = latest.terms->layout;
    latest.slice = view_storage(latest.terms, Layout(slice, whole.strides(), 0), 0);
    latest.step = whole.stride(d) * latest.target.mover->size;
    outputs()[i].layout = &latest.slice->layout;
  }

  /// Moves a copy of the outputs on to the temporaries of `piece`.
  void aim(std::span<Port> copy, Int piece) const {
    for (const Diverted& each : diverted_) copy[each.output].data += piece * each.step;
  }

  void deliver() const {
    for (const Diverted& each : diverted_) {
      const Summation* summation = summations_[each.output];
      const Header* terms = each.terms.get();
      const Port both[] = {{terms->data, &terms->layout, summation->fold->mover, Access::read},
                           each.target};
      run_reduction(summation->kernel, *summation->fold, terms->layout.shape(), both);
    }
  }

 private:
  struct Diverted {
    Ref<Header> terms;
    Port target;
    std::size_t output;
    Ref<Header> slice;  // of the terms, for one piece
    Int step;           // in bytes, to that of the next
  };

  Scratch<256> scratch_;
  std::pmr::vector<Port> ports_;
  std::pmr::vector<Diverted> diverted_{&scratch_};
  std::span<const Summation* const> summations_;
};

/// The most terms that are kept at once for an output: few enough to stay in cache.
inline constexpr Int slab = Int{32} * 1024;

/// `run_adjoint` on this thread.
// NOLINTNEXTLINE(misc-no-recursion): log n deep
WEFT_NOINLINE inline void run_slabs(const Kernel& kernel, Shape shape, std::span<const Port> ports,
                                    std::span<const Summation* const> summations) {
  const auto collects = [&](const Port& output) { return distinct_part(output, shape) != shape; };
  const auto outputs = ports.last(summations.size());
  if (std::none_of(outputs.begin(), outputs.end(), collects)) {
    return run_tiles(kernel, shape, ports, Recompute::harmless);
  }

  PartialSums partial(ports, summations);
  if (Layout::dense("backward", shape).numel() <= slab) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (collects(outputs[i])) partial.divert(i, shape, Access::write);
    }
    run_tiles(kernel, shape, partial.ports(), Recompute::harmless);
  } else {
    // Halve the outermost dimension. An output that both halves add to gets the second as one term.
    Int d = 0;
    while (shape[d] == 1) ++d;
    const Range second{shape[d] / 2, shape[d]};
    shape[d] = second.begin;
    run_slabs(kernel, shape, ports, summations);

    shape = narrow_ports(partial.ports(), shape, d, second);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (stride_along(outputs[i], shape, d) == 0)
        partial.divert(i, distinct_part(outputs[i], shape), Access::add);
    }
    run_slabs(kernel, shape, partial.ports(), summations);
  }
  partial.deliver();
}

/// The pieces of an adjoint loop. They decide the order of its sums, so they do not depend on the
/// number of threads.
struct Partition {
  Int dim = 0;
  Int pieces = 1;
  Int rounds = 1;  // 2 if neighbours add to the same elements, and so may not run together
};

inline Partition partition_along(Int d, const Layout& space, std::span<const Port> outputs) {
  const Shape& shape = space.shape();
  Int reach = 0;
  Int collected = 0;  // elements that all pieces add to, of which each needs a copy
  for (const Port& a : outputs) {
    if (stride_along(a, shape, d) == 0) {
      collected += Layout::dense("backward", distinct_part(a, shape)).numel();
      continue;
    }
    for (const Port& b : outputs) {
      if (stride_along(b, shape, d) != 0) reach = std::max(reach, reach_along(a, b, shape, d));
    }
  }
  const Int pieces = std::min({Int{128}, space.numel() / grain, most_pieces(space, d),
                               shape[d] / std::max<Int>(reach, 1),
                               space.numel() / std::max<Int>(32 * collected, 1)});
  return {d, static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(pieces))),
          reach > 0 ? 2 : 1};
}

WEFT_DRIVER void run_adjoint(const Kernel& kernel, const Shape& shape, std::span<const Port> ports,
                             std::span<const Summation* const> summations) {
  const Layout space = Layout::dense("backward", shape);
  const auto outputs = ports.last(summations.size());
  Partition cut;
  for (Int d = 0; d < space.rank() && space.numel() >= 2 * grain; ++d) {
    const Partition other = partition_along(d, space, outputs);
    if (other.pieces / other.rounds > cut.pieces / cut.rounds) cut = other;
  }
  if (cut.pieces == 1) return run_slabs(kernel, shape, ports, summations);

  // An output that all pieces add to gets a temporary with one slice for each.
  PartialSums partial(ports, summations);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (stride_along(outputs[i], shape, cut.dim) == 0)
      partial.divert_pieces(i, distinct_part(outputs[i], shape), cut.dim, cut.pieces);
  }
  for (Int round = 0; round < cut.rounds; ++round) {
    parallel_for(cut.pieces / cut.rounds, space.numel() / cut.rounds, [&](Range some) {
      for (Int k = some.begin; k < some.end; ++k) {
        const Int piece = k * cut.rounds + round;
        Port own[max_ports];
        const std::span<Port> moved(own, std::copy_n(partial.ports().begin(), ports.size(), own));
        const Shape part =
            narrow_ports(moved, shape, cut.dim, portion(shape[cut.dim], cut.pieces, piece));
        partial.aim(moved.last(outputs.size()), piece);
        run_slabs(kernel, part, moved, summations);
      }
    });
  }
  partial.deliver();
}

}  // namespace weft::detail
