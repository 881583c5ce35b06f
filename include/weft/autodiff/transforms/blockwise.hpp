// Running a function of tensors on one block of rows at a time.
//
//     Tensor y = blockwise([](auto x, auto w) { return sum(tanh(matmul(x, w)), 1); })(x, whole(w));
//
// Each block's product is small enough to stay in the cache, and is gone before the next one is
// made. In reverse mode every block is like a `checkpoint`: the graph keeps only the arguments, and
// the backward pass runs each block again.
#pragma once

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/blocks.hpp"
#include "weft/autodiff/transforms/checkpoint.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// An argument that each block gets all of.
template <class X>
struct Uncut {
  X value;
};

template <class X>
auto block_argument(X&& x) {
  if constexpr (Operand<X>) {
    return as_container("blockwise", WEFT_FORWARD(x));
  } else if constexpr (role_of<X> == Role::foreign) {
    return AsArgument{}(x.value);
  } else {
    return AsArgument{}(x);
  }
}

// The next three collect the gradient of one argument from those of the blocks.

struct NoGradient {
  static void add(Range /*rows*/, int /*placeholder*/) {}
  static int take() { return 0; }
};

template <class T>
class RowGradient {
 public:
  explicit RowGradient(const Shape& shape) : total_(allocate_tensor<T>("blockwise", shape)) {}
  void add(Range rows, const Tensor<T>& g) { narrow(total_, 0, rows.begin, rows.size()) = g; }
  Tensor<T> take() { return std::move(total_); }

 private:
  Tensor<T> total_;
};

/// Adds the terms in pairs, then those sums in pairs, and so on.
template <class T>
class SharedGradient {
 public:
  explicit SharedGradient(const Shape& /*shape*/) {}

  void add(Range /*rows*/, const Tensor<T>& g) {
    sums_.push_back(g);
    for (Int carry = ++count_; carry % 2 == 0; carry /= 2) add_last_two();
  }

  Tensor<T> take() {
    while (sums_.size() > 1) add_last_two();
    return std::move(sums_[0]);
  }

 private:
  void add_last_two() {
    sums_.end()[-2] += sums_.back();
    sums_.pop_back();
  }

  Vector<Tensor<T>> sums_;
  Int count_ = 0;
};

/// `Cut` tells for each argument whether it has rows.
template <class F, bool... Cut>
class Blockwise {
 public:
  template <class... X>
  static auto run(const F& f, const std::tuple<X...>& x) {
    using Level = typename TreeLevel<std::tuple<X...>>::type;
    Blocks blocks(rows_of(x));
    if constexpr (is_reverse<Level>) {
      return recorded<Level>(f, blocks, x);
    } else {
      return assembled(blocks, [&](Int block) {
        const auto parts = part(x, blocks[block]);
        return blocks.measure(block, [&] {
          const auto results = std::apply(f, parts);
          return map_tree([](const auto& y) { return as_container("blockwise", owned_result(y)); },
                          results);
        });
      });
    }
  }

 private:
  static constexpr std::tuple<std::bool_constant<Cut>...> cut{};

  static Int rows_of(const auto& x) {
    Int rows = -1;
    const auto meet = [&]<bool IsCut>([[maybe_unused]] const auto& y, std::bool_constant<IsCut>) {
      if constexpr (IsCut) {
        if (y.dim() == 0) fail("blockwise", "a 0-d argument has no rows; pass it as whole(x)");
        if (rows >= 0 && y.size(0) != rows) {
          fail("blockwise", "the arguments have ", rows, " and ", y.size(0),
               " rows; pass one that is not to be cut as whole(x)");
        }
        rows = y.size(0);
      }
    };
    for_each_leaf(meet, x, cut);
    return rows;
  }

  static auto rows_in(const auto& y, Range rows) { return narrow(y, 0, rows.begin, rows.size()); }

  /// The arguments of one block.
  static auto part(const auto& x, [[maybe_unused]] Range rows) {
    const auto one = [&]<bool IsCut>(const auto& y, std::bool_constant<IsCut>) {
      if constexpr (IsCut) {
        return rows_in(y, rows);
      } else {
        return y;
      }
    };
    return map_tree(one, x, cut);
  }

  /// The results of all blocks, of which `compute(block)` gives those of one.
  static auto assembled(const Blocks& blocks, const auto& compute) {
    const std::uint64_t offset = default_generator().offset();
    const auto first = compute(0);
    const auto allocate = [&]<class C>(const C& y) {
      if (y.dim() == 0) fail("blockwise", "the function must give rows, not a 0-d tensor");
      return uninitialized<C>("blockwise", splice(y.shape(), {0, 1}, blocks.rows()));
    };
    auto all = map_tree(allocate, first);
    const auto deliver = [&](Int block, const auto& results) {
      const auto write = [rows = blocks[block]](const auto& target, const auto& y) {
        const auto own = rows_in(target, rows);
        if (y.shape() != own.shape()) {
          fail("blockwise", "the function must keep the number of rows, but for ", rows.size(),
               " it gave shape ", y.shape(), ", not ", own.shape());
        }
        own.copy_(y);
      };
      for_each_leaf(write, all, results);
    };
    deliver(0, first);
    if (blocks.count() > 1) deliver(1, compute(1));
    if (blocks.count() > 2) {
      using Level = typename TreeLevel<std::remove_const_t<decltype(first)>>::type;
      blocks.run_others(std::same_as<Level, Plain>, default_generator().offset() != offset,
                        [&](Int block) { deliver(block, compute(block)); });
    }
    return all;
  }

  template <class Level>
  static auto recorded(const F& f, Blocks& blocks, const auto& x) {
    const auto tracked = which_are_tracked(x);
    const auto plain = map_tree(AsPlain{}, x);
    Vector<std::optional<Replay<F>>> replays(2);
    const auto results = assembled(blocks, [&](Int block) {
      const auto leaves = replay_leaves<F>(part(plain, blocks[block]), tracked);
      const auto call = [&](F& copy) {
        return blocks.measure(block, [&] { return calling_on(leaves)(copy); });
      };
      F copy = f;
      auto y = replays[static_cast<std::size_t>(block)]
                   .emplace("blockwise", f)
                   .first(copy, call, leaves, block == 0);
      if (block == 1) replays.resize(static_cast<std::size_t>(blocks.count()));
      return y;
    });
    auto backward = [replays = std::move(replays), blocks, tracked](const auto& cotangents,
                                                                    const auto& values) {
      return gradients_of(blocks, values, tracked, [&](Int block) {
        const auto leaves = replay_leaves<F>(part(values, blocks[block]), tracked);
        const auto own =
            map_tree([&](const auto& g) { return rows_in(g, blocks[block]); }, cotangents);
        BackwardPass pass;
        replays[static_cast<std::size_t>(block)]->pull(calling_on(leaves), leaves, own, pass);
        return take_from_pass(pass, leaves);
      });
    };
    return record_call<Level>("blockwise", results, x, std::move(backward));
  }

  /// The gradients of the arguments, of which `pull(block)` gives those of one block. A few blocks
  /// run at once, and then deliver their gradients in order.
  static auto gradients_of(const Blocks& blocks, const auto& values, const auto& tracked,
                           const auto& pull) {
    const auto start = []<class X, bool IsTracked, bool IsCut>([[maybe_unused]] const X& x,
                                                               std::bool_constant<IsTracked>,
                                                               std::bool_constant<IsCut>) {
      if constexpr (!IsTracked) {
        return NoGradient{};
      } else {
        return std::conditional_t<IsCut, RowGradient<Working<ElementOf<X>>>,
                                  SharedGradient<Working<ElementOf<X>>>>(x.shape());
      }
    };
    auto totals = map_tree(start, values, tracked, cut);
    const Int threads = threads_for(Blocks::cost_of(blocks.count()));
    const Int at_once = threads == 1 ? 1 : 4 * threads;
    Vector<std::optional<decltype(pull(0))>> found(static_cast<std::size_t>(at_once));
    for (Int first = 0; first < blocks.count(); first += at_once) {
      const Int count = std::min(at_once, blocks.count() - first);
      parallel_for(count, Blocks::cost_of(count), [&](Range some) {
        for (Int i = some.begin; i < some.end; ++i) found.data()[i].emplace(pull(first + i));
      });
      for (Int i = 0; i < count; ++i) {
        for_each_leaf([&](auto& total, const auto& g) { total.add(blocks[first + i], g); }, totals,
                      *found.data()[i]);
      }
    }
    return map_tree([](auto& total) { return total.take(); }, totals);
  }
};

}  // namespace detail

/// Marks an argument of `blockwise` that is not cut into rows, such as a weight.
template <Operand X>
auto whole(const X& x) {
  return detail::Uncut<decltype(eval(x))>{eval(x)};
}

/// The function that gives `f(x...)`, for an `f` of tensors that treats the rows of dimension 0
/// independently, and returns one tensor or a tuple. It runs on blocks of rows for which `f`
/// allocates about 1 MB, on several threads if there are any. The backward pass runs each block
/// again. Numbers, and arguments that are marked by `whole`, reach each block uncut.
template <detail::GenericFunction F>
auto blockwise(F f) {
  return [f = std::move(f)]<class... X>(X&&... x) {
    using namespace detail;
    static_assert((Operand<X> || ...), "weft: blockwise() needs an argument that is cut into rows");
    return Blockwise<F, Operand<X>...>::run(f, std::make_tuple(block_argument(WEFT_FORWARD(x))...));
  };
}

}  // namespace weft::inline WEFT_TARGET
