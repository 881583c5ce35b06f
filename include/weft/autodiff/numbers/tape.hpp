// Reverse mode on numbers that all have one type, so that a function may loop and reassign.
//
// Such a number is a `Dual` with one tangent and a *node*. The tangent is its slope with respect
// to that node. The arguments are the nodes 1, 2 and so on, and constants have node 0. For the
// arguments x and y:
//
//     a = sin(x)    has node 1 and the slope cos(x)
//     b = a * x     has node 1 and the slope cos(x) x + a
//     c = b * y     has the new node 3 and the slope 1
//
// Only the last line, where two nodes meet, goes on the tape: node 3 depends on node 1 and on node
// 2, each with a *weight*. The gradient comes from one sweep over the tape, from its end.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "weft/autodiff/numbers/dual.hpp"
#include "weft/core/memory.hpp"
#include "weft/core/override.hpp"

namespace weft {

template <class T, class F, class Weight>
struct detail_abi::DualBase<T, 1, detail::Recorded<F, Weight>> {
  // Written out, so that a number is copied member by member. GCC then keeps the members in
  // registers, but it would really copy a block of this size.
  constexpr DualBase() = default;
  WEFT_INLINE constexpr DualBase(const DualBase& other) : node(other.node) {}
  WEFT_INLINE constexpr DualBase& operator=(const DualBase& other) {
    return node = other.node, *this;
  }

  std::uint32_t node = 0;
};

namespace detail {

// A tape's numbers lie inside all other duals, so that its weights are plain.
template <class A, class F, class Weight>
inline constexpr bool outranks<Forward<A>, Forward<Recorded<F, Weight>>> = true;
template <class F, class Weight, class B>
inline constexpr bool outranks<Forward<Recorded<F, Weight>>, Forward<B>> = false;
template <class F, class V, class G, class W>
inline constexpr bool outranks<Forward<Recorded<F, V>>, Forward<Recorded<G, W>>> =
    signature_of<Recorded<F, V>>() > signature_of<Recorded<G, W>>();

/// Whether a number or a `Fixed` is made of a tape's numbers.
template <class X>
inline constexpr bool has_tape = false;
template <FixedShape X>
inline constexpr bool has_tape<X> = has_tape<EntryOf<X>>;
template <class T, std::size_t N, class Tag>
inline constexpr bool has_tape<Dual<T, N, Tag>> = is_recorded<Tag> || has_tape<T>;

/// The nodes after the arguments, each with the two that it came from. A `Weight` is a real number,
/// or a pack of them.
template <class Weight>
class Tape {
 public:
  Tape(Int inputs, std::uint32_t expected) : first_(static_cast<std::uint32_t>(inputs + 1)) {
    reserve(std::max(expected, first_ + 16));
  }
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() { release(); }

  /// The number of nodes, with the constant and the arguments.
  std::uint32_t size() const { return size_; }

  /// A new node, whose differential is `da` times that of `a`, plus `db` times that of `b`.
  WEFT_INLINE std::uint32_t push(std::uint32_t a, const Weight& da, std::uint32_t b,
                                 const Weight& db) {
    const std::uint32_t node = size_++;
    weights_[node] = {da, db};
    parents_[node] = {a, b};
    if (node + 1 == capacity_) [[unlikely]]
      grow();
    return node;
  }

  /// Passes the `adjoints` back to the arguments. Each node has `Parts` of them, for as many sums.
  template <std::size_t Parts>
  WEFT_KERNEL void sweep(Weight* adjoints) const {
    const Pair<Weight>* weights = weights_;
    const Pair<std::uint32_t>* parents = parents_;
    for (std::size_t node = size_, first = first_; node-- > first;) {
      const auto [a, b] = parents[node];
      for (std::size_t part = 0; part < Parts; ++part) {
        const auto g = number(adjoints[node * Parts + part]);
        const auto pass = [&](std::size_t to, const Weight& weight) WEFT_LAMBDA {
          Weight& total = adjoints[to * Parts + part];
          total = unwrap(number(total) + chain(g, number(weight)));
        };
        pass(a, weights[node].first);
        pass(b, weights[node].second);
      }
    }
  }

 private:
  template <class T>
  struct Pair {
    T first;
    T second;
  };

  static constexpr std::size_t node_bytes = sizeof(Pair<Weight>) + sizeof(Pair<std::uint32_t>);

  WEFT_COLD void grow() {
    if (capacity_ > std::min<std::size_t>(std::numeric_limits<std::uint32_t>::max(),
                                          std::numeric_limits<std::size_t>::max() / node_bytes) /
                        2)
      fail("taped", "the tape cannot hold more than ", capacity_, " operations");
    reserve(2 * capacity_);
  }

  WEFT_NOINLINE void reserve(std::uint32_t capacity) {
    auto* weights =
        static_cast<Pair<Weight>*>(allocate(resource_, capacity * node_bytes, alignof(Weight)));
    auto* parents = reinterpret_cast<Pair<std::uint32_t>*>(weights + capacity);
    if (weights_) {
      std::copy(weights_ + first_, weights_ + size_, weights + first_);
      std::copy(parents_ + first_, parents_ + size_, parents + first_);
      release();
    }
    weights_ = weights, parents_ = parents, capacity_ = capacity;
  }

  void release() { deallocate(resource_, weights_, capacity_ * node_bytes, alignof(Weight)); }

  std::pmr::memory_resource* resource_ = current_resource();
  Pair<Weight>* weights_ = nullptr;
  Pair<std::uint32_t>* parents_ = nullptr;
  std::uint32_t first_;
  std::uint32_t size_ = first_;
  std::uint32_t capacity_ = 0;
};

/// How many of a tape's numbers an `X` is made of, under the duals of enclosing transforms.
template <class X>
inline constexpr std::size_t parts_of = 1;
template <class T, std::size_t N, class Tag>
inline constexpr std::size_t parts_of<Dual<T, N, Tag>> =
    is_recorded<Tag> ? 1 : (N + 1) * parts_of<T>;

/// `x`, with `f(part, i)` in place of each of those parts. They are numbered from `first` on.
template <class X>
WEFT_INLINE auto map_parts(const X& x, const auto& f, std::size_t first = 0) {
  return f(x, first);
}
template <class T, std::size_t N, class Tag>
  requires(!is_recorded<Tag>)
WEFT_INLINE auto map_parts(const Dual<T, N, Tag>& x, const auto& f, std::size_t first = 0) {
  Dual<decltype(map_parts(x.value, f)), N, Tag> result;
  result.value = map_parts(x.value, f, first);
  for (std::size_t i = 0; i < N; ++i)
    result.tangent[i] = map_parts(x.tangent[i], f, first + (i + 1) * parts_of<T>);
  return result;
}

/// The tag of the numbers that `F` is run on. Through it they find their thread's tape.
template <class F, class Weight>
struct Recorded {
  /// What to add to the value of an argument, to make it the given node.
  template <class T>
  WEFT_INLINE static Dual<T, 1, Recorded> input(std::uint32_t node) {
    Dual<T, 1, Recorded> e(T(-0.0), 1);
    e.node = node;
    return e;
  }

  /// Makes `y` depend on `node` too, with the given `slope`.
  template <class T>
  WEFT_INLINE static void add_term(Dual<T, 1, Recorded>& y, std::uint32_t node, const T& slope) {
    T& own = y.tangent[0];
    if (y.node == node || y.node == 0 || node == 0) {
      y.node |= node;
      own = convert_number<T>(number(own) + number(slope));
    } else {
      y.node = tape->push(y.node, weight(own), node, weight(slope));
      own = convert_number<T>(1);
    }
  }

  /// This thread's tape, while it lives.
  class Recording {
   public:
    explicit Recording(Int inputs) : own_(inputs, last_size + 1), scope_(tape, &own_) {}
    ~Recording() { last_size = own_.size(); }

    /// The function that gives the derivative of `y` with respect to an argument's node.
    template <class Y>
    WEFT_INLINE auto pull_back(const Y& y) {
      constexpr std::size_t parts = parts_of<Y>;
      adjoints_.assign(own_.size() * parts, convert_number<Weight>(0));
      map_parts(y,
                [&]<class Part>([[maybe_unused]] const Part& part, [[maybe_unused]] std::size_t i) {
                  if constexpr (has_tape<Part>)
                    adjoints_[part.node * parts + i] = weight(part.tangent[0]);
                  return 0.0F;
                });
      own_.template sweep<parts>(adjoints_.data());
      return [this, y](std::uint32_t node) WEFT_LAMBDA {
        return map_parts(y, [&](const auto& /*part*/, std::size_t i)
                                WEFT_LAMBDA { return adjoints_[node * parts + i]; });
      };
    }

   private:
    Tape<Weight> own_;
    Override<Tape<Weight>*> scope_;
    Vector<Weight> adjoints_;
  };

 private:
  WEFT_INLINE static Weight weight(const auto& slope) {
    return convert_number<Weight>(detached(slope));
  }

  static inline constinit thread_local Tape<Weight>* tape = nullptr;

  /// The next tape is likely to be as long, and so gets that much room at once.
  static inline constinit thread_local std::uint32_t last_size = 0;
};

}  // namespace detail
}  // namespace weft
