// The entry points of the drivers. None depends on a statement's types, so they are compiled once
// in each file or, with weft::compiled, once in all.
#pragma once

#include <cstddef>
#include <span>

#include "weft/loop/kernel.hpp"

namespace weft::detail {

// The functions of the movers, which are defined in move.hpp.
template <std::size_t Size>
void gather_block(const Block& from, std::byte* buffer, Int pitch);
template <std::size_t Size>
void gather_padded_block(const Block& from, std::byte* buffer, Int pitch);
template <std::size_t Size>
void scatter_block(const Block& to, const std::byte* buffer, Int pitch);
template <class T>
void scatter_add(const Block& block, const std::byte* buffer, Int pitch);

/// The mover of any elements of `Size` bytes.
template <std::size_t Size>
inline constexpr ElementMover copying{Size, gather_block<Size>, gather_padded_block<Size>,
                                      scatter_block<Size>};

/// The mover that adds real or complex numbers to its target.
template <class T>
inline constexpr ElementMover adding{sizeof(T), nullptr, nullptr, scatter_add<T>};

/// Writes the last port from the others, as if they were all read first. Nothing is written unless
/// the shapes fit.
void run_statement(const char* operation, const Kernel& kernel, std::span<Port> ports);

// The next two are defined in several.hpp.

/// Refuses `outputs` that share an element with each other, or in which a broadcast repeats one.
void require_distinct(const char* operation, std::span<const Port> outputs);

/// Writes the last `outputs` ports from the others. Returns false, having written nothing, if that
/// takes temporaries, because the outputs differ in shape or an input partly overlaps one.
bool run_several(const char* operation, const Kernel& kernel, std::span<const Port> ports,
                 std::size_t outputs);

/// A kernel folds runs of this many packs, and then at most as many groups of four runs, so that no
/// chain of roundings is longer.
inline constexpr Int fold_run = 16;

/// A run is fastest where it is a multiple of this.
inline constexpr Int fold_block = 8;

/// An associative operation on one element type.
struct Fold {
  void (*combine)(std::byte* totals, const std::byte* terms, Int count);
  void (*reset)(std::byte* totals, Int count);  // to the identity
  const ElementMover* mover;
};

/// Reduces over a `shape` that is not empty. The last port is the result, which has stride 0, or no
/// dimension, wherever `shape` is reduced.
void run_reduction(const Kernel& kernel, const Fold& fold, const Shape& shape,
                   std::span<const Port> ports);

/// Plain summation of one element type.
struct Summation {
  Kernel kernel;
  const Fold* fold;
};

/// Runs an adjoint loop over a `shape` that is not empty. The last ports are the outputs, one for
/// each of the `summations`.
void run_adjoint(const Kernel& kernel, const Shape& shape, std::span<const Port> ports,
                 std::span<const Summation* const> summations);

}  // namespace weft::detail
