// The driver of adjoint loops, whose outputs are added to gradients. An output that is broadcast
// collects many terms, and gets them summed as carefully as any reduction.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <span>
#include <vector>

#include "weft/loop/pointwise.hpp"
#include "weft/loop/reduce.hpp"

namespace weft::detail {

/// Plain summation of one element type.
struct Summation {
  Kernel kernel;
  const Fold* fold;
};

/// A copy of a loop's ports, in which some outputs go to temporaries that are summed into them
/// later.
class Detour {
 public:
  Detour(std::span<const Port> ports, std::span<const Summation* const> summations)
      : ports_(ports.begin(), ports.end(), &scratch_), summations_(summations) {}

  std::span<Port> ports() { return ports_; }
  std::span<Port> outputs() { return ports().last(summations_.size()); }

  /// Sends output `i` to a temporary of `shape`, which is cleared if it is to be added to.
  void divert(std::size_t i, const Shape& shape, Access access) {
    Port& port = outputs()[i];
    const Summation* summation = summations_[i];
    Ref<Header> terms = allocate_storage(Layout::dense("backward", shape), port.mover->size);
    if (access == Access::add) summation->fold->reset(terms->data, terms->layout.numel());
    const Mover* mover = access == Access::add ? port.mover : summation->fold->mover;
    const Port target = std::exchange(port, {terms->data, &terms->layout, mover, access});
    diverted_.push_back({std::move(terms), target, summation});
  }

  void deliver() const {
    for (const auto& [terms, target, summation] : diverted_) {
      const Port both[] = {{terms->data, &terms->layout, summation->fold->mover, Access::read},
                           target};
      run_reduction(summation->kernel, *summation->fold, terms->layout.shape(), both);
    }
  }

 private:
  struct Diverted {
    Ref<Header> terms;
    Port target;
    const Summation* summation;
  };

  Scratch<1024> scratch_;
  std::pmr::vector<Port> ports_;
  std::pmr::vector<Diverted> diverted_{&scratch_};
  std::span<const Summation* const> summations_;
};

/// `shape`, with size 1 wherever `port` is broadcast.
inline Shape distinct_part(const Port& port, Shape shape) {
  for (Int d = 0; d < rank_of(shape); ++d) {
    if (port.layout->stride_within(rank_of(shape), d) == 0) shape[d] = 1;
  }
  return shape;
}

/// Runs `kernel` over a `shape` that is not empty. The last ports are the outputs, one for each of
/// the `summations`.
// NOLINTNEXTLINE(misc-no-recursion): log n deep
WEFT_NOINLINE inline void run_adjoint(const Kernel& kernel, Shape shape,
                                      std::span<const Port> ports,
                                      std::span<const Summation* const> summations) {
  // The most terms that are kept at once for an output: few enough to stay in cache.
  constexpr Int slab = 32 * 1024;
  const auto collects = [&](const Port& output) { return distinct_part(output, shape) != shape; };
  const auto outputs = ports.last(summations.size());
  if (std::none_of(outputs.begin(), outputs.end(), collects)) {
    return run_tiles(kernel, shape, ports, Revisit::harmless);
  }

  Detour detour(ports, summations);
  if (Layout::dense("backward", shape).numel() <= slab) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (collects(outputs[i])) detour.divert(i, shape, Access::write);
    }
    run_tiles(kernel, shape, detour.ports(), Revisit::harmless);
  } else {
    // Halve the outermost dimension. An output that both halves add to gets the second as one term.
    Int d = 0;
    while (shape[d] == 1) ++d;
    const Int size = shape[d];
    shape[d] = size / 2;
    run_adjoint(kernel, shape, ports, summations);

    shape[d] = size - size / 2;
    const auto stride = [&](const Port& port) {
      return port.layout->stride_within(rank_of(shape), d);
    };
    for (Port& port : detour.ports()) port.data += size / 2 * stride(port) * port.mover->size;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (stride(outputs[i]) == 0) detour.divert(i, distinct_part(outputs[i], shape), Access::add);
    }
    run_adjoint(kernel, shape, detour.ports(), summations);
  }
  detour.deliver();
}

}  // namespace weft::detail
