// A tape that gives a whole Hessian from one run of a function.
//
// Each operation is a node. It gets its gradient at once, from those of its operands, and the tape
// keeps its first and second derivatives in those operands. A sweep from the end then finds the
// *adjoint* of each node, which is the derivative of the result with respect to it. An operation
// y = f(a, b) adds to the Hessian
//
//     adjoint(y) * (f_aa ∇a ∇aᵀ + f_ab (∇a ∇bᵀ + ∇b ∇aᵀ) + f_bb ∇b ∇bᵀ)
//
// A sum thus adds nothing, and a gradient has entries only for the arguments that its node depends
// on. The numbers are `Dual`s with a node, as in tape.hpp, but their tangent is not used.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "weft/autodiff/numbers/tape.hpp"
#include "weft/expr/order.hpp"

namespace weft::detail {

template <class F, class Weight>
inline constexpr int order_of_level<Forward<Recorded<F, SecondOrderIn<Weight>>>> = 2;

/// The arguments that a node depends on are the bits of one word.
inline constexpr Int most_curvature_inputs = 64;

/// A `Weight` is a pack of real numbers.
template <class Weight>
class CurvatureTape {
 public:
  /// The derivatives of an operation in its `Count` operands.
  template <std::size_t Count>
  struct Derivatives {
    std::array<Weight, Count> first;
    std::array<std::array<Weight, Count>, Count> second;
  };

  /// How long the lists became, which the next tape takes as room to reserve.
  using Sizes = std::array<std::size_t, 4>;

  CurvatureTape(Int inputs, const Sizes& room) : inputs_(static_cast<std::size_t>(inputs)) {
    nodes_.reserve(room[0]), gradients_.reserve(room[1]), slopes_.reserve(room[2]),
        bends_.reserve(room[3]);
    nodes_.push_back({0, 0});
    for (std::size_t i = 0; i < inputs_; ++i) {
      nodes_.push_back({std::uint64_t{1} << i, i});
      gradients_.push_back(Weight(1));
    }
  }

  Sizes sizes() const { return {nodes_.size(), gradients_.size(), slopes_.size(), bends_.size()}; }

  /// A new node that is computed from the `operands`.
  template <std::size_t Count>
  WEFT_KERNEL std::uint32_t push(const std::array<std::uint32_t, Count>& operands,
                                 const Derivatives<Count>& local) {
    if (nodes_.size() == std::numeric_limits<std::uint32_t>::max())
      fail("hessian", "the tape cannot hold more than ", nodes_.size(), " operations");
    const auto node = static_cast<std::uint32_t>(nodes_.size());
    std::array<Node, Count> from;
    std::uint64_t support = 0;
    for (std::size_t k = 0; k < Count; ++k) {
      from[k] = nodes_[operands[k]];
      support |= from[k].support;
      slopes_.push_back({local.first[k], node, operands[k], 0});
      for (std::size_t l = k; l < Count; ++l) {
        if (anywhere(local.second[k][l] != 0))
          bends_.push_back(
              {local.second[k][l] * (l == k ? 0.5 : 1), node, operands[k], operands[l]});
      }
    }
    nodes_.push_back({support, gradients_.size()});
    for (; support != 0; support &= support - 1) {
      Weight total(0);
      for (std::size_t k = 0; k < Count; ++k) {
        if ((from[k].support & support & -support) != 0)
          total = total + chain(gradients_[from[k].gradient++], local.first[k]);
      }
      gradients_.push_back(total);
    }
    return node;
  }

  /// A square matrix which, added to its transpose, is the Hessian of `result`.
  WEFT_KERNEL const Weight* half_of_hessian(std::uint32_t result) {
    sums_.assign(inputs_ * inputs_ + nodes_.size(), Weight(0));
    Weight* const half = sums_.data();
    Weight* const adjoints = half + inputs_ * inputs_;
    adjoints[result] = Weight(1);
    for (auto slope = slopes_.rbegin(); slope != slopes_.rend(); ++slope)
      adjoints[slope->a] = adjoints[slope->a] + chain(adjoints[slope->node], slope->value);
    for (const Entry& bend : bends_) {
      const Weight factor = chain(adjoints[bend.node], bend.value);
      const Node b = nodes_[bend.b];
      for_each_input(nodes_[bend.a], [&](std::size_t i, const Weight& along_a) WEFT_LAMBDA {
        const Weight scaled = chain(factor, along_a);
        for_each_input(b, [&, row = half + i * inputs_](std::size_t j, const Weight& along_b)
                              WEFT_LAMBDA { row[j] = row[j] + chain(scaled, along_b); });
      });
    }
    return half;
  }

 private:
  struct Node {
    std::uint64_t support;  // the arguments that it depends on
    std::size_t gradient;   // where its derivatives in those begin
  };

  /// The derivative of a `node` in its operand `a` or, for a bend, in both `a` and `b`.
  struct Entry {
    Weight value;
    std::uint32_t node;
    std::uint32_t a;
    std::uint32_t b;
  };

  WEFT_INLINE void for_each_input(Node node, const auto& visit) const {
    const Weight* slope = gradients_.data() + node.gradient;
    for (; node.support != 0; node.support &= node.support - 1)
      visit(static_cast<std::size_t>(std::countr_zero(node.support)), *slope++);
  }

  std::size_t inputs_;
  Vector<Node> nodes_;
  Vector<Weight> gradients_;
  Vector<Entry> slopes_;
  Vector<Entry> bends_;
  Vector<Weight> sums_;
};

/// The tags of the duals that find the derivatives of one operation.
struct ForFirst;
struct ForSecond;

/// Records `rule` on the plain values `x`, of which the `Active` ones are among the `nodes`. Its
/// derivatives come from running it on duals of duals. That is compiled once for each rule, however
/// often a function uses it.
template <class Weight, bool... Active, class Rule, class... X>
WEFT_KERNEL std::uint32_t push_operation(CurvatureTape<Weight>& tape, const Rule& rule,
                                         const std::array<std::uint32_t, sizeof...(X)>& nodes,
                                         const X&... x) {
  constexpr std::size_t count = (std::size_t{Active} + ...);
  std::array<std::uint32_t, count> operands;
  std::size_t all = 0;
  std::size_t active = 0;
  const auto seeded = [&]<bool IsActive>(const auto& value,
                                         std::bool_constant<IsActive>) WEFT_LAMBDA {
    [[maybe_unused]] const std::uint32_t node = nodes[all++];
    if constexpr (IsActive) {
      using Inner = Dual<Unwrapped<std::remove_cvref_t<decltype(value)>>, count, ForFirst>;
      const std::size_t k = active++;
      operands[k] = node;
      return Dual<Inner, count, ForSecond>::variable(Inner::variable(unwrap(value), k), k);
    } else {
      return value;
    }
  };
  const Tuple<decltype(seeded(x, std::bool_constant<Active>{}))...> duals{
      {seeded(x, std::bool_constant<Active>{})}...};
  const auto y =
      unpack(duals, [&](const auto&... each) WEFT_LAMBDA { return apply_rule("", rule, each...); });

  typename CurvatureTape<Weight>::template Derivatives<count> local;
  unroll<count>([&](Int k) WEFT_LAMBDA {
    local.first.data()[k] = convert_number<Weight>(y.value.tangent.data()[k]);
    unroll<count>([&](Int l) WEFT_LAMBDA {
      local.second.data()[k].data()[l] =
          convert_number<Weight>(y.tangent.data()[k].tangent.data()[l]);
    });
  });
  return tape.push(operands, local);
}

/// The tag of the numbers that `F` is run on. Through it they find their thread's tape.
template <class F, class Weight>
struct Recorded<F, SecondOrderIn<Weight>> {
  template <class T>
  WEFT_INLINE static Dual<T, 1, Recorded> input(const T& value, std::uint32_t node) {
    Dual<T, 1, Recorded> x(value);
    x.node = node;
    return x;
  }

  /// The result of `rule` on the values `x`. Those that are `Active` are the given `nodes`.
  template <bool... Active, class Rule, class T, class... X>
  WEFT_INLINE static Dual<T, 1, Recorded> record(
      const Rule& rule, const std::array<std::uint32_t, sizeof...(X)>& nodes, const T& y,
      const X&... x) {
    return input(y, push_operation<Weight, Active...>(*tape, rule, nodes, detached(x)...));
  }

  /// This thread's tape, while it lives.
  class Recording : public CurvatureTape<Weight> {
   public:
    explicit Recording(Int inputs)
        : CurvatureTape<Weight>(inputs, last_sizes), scope_(tape, this) {}
    ~Recording() { last_sizes = this->sizes(); }

   private:
    Override<CurvatureTape<Weight>*> scope_;
  };

 private:
  static inline constinit thread_local CurvatureTape<Weight>* tape = nullptr;
  static inline constinit thread_local typename CurvatureTape<Weight>::Sizes last_sizes = {};
};

}  // namespace weft::detail
