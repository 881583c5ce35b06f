// Tensors and masks between square brackets.
//
// `x[{Slice(1, none), i}]` is done in two steps. The entries that are not tensors make a view, here
// `x[{Slice(1, none), Slice()}]`, and the tensors become `Places` in that view. The result is a
// `Selected`: a copy of those elements that remembers where they came from, so that assigning to
// it writes `x`.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <memory_resource>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/ops/index/mask.hpp"
#include "weft/ops/shape/list.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `index_put_` and `index_put`.
struct IndexPutOptions {
  detail::NamedOnly named_only = {};
  bool accumulate = false;  ///< whether values are added, those of repeated indices too
};

namespace detail {

/// A tensor used as an index. Integers index one dimension, and a mask as many as it has itself.
class IndexTensor {
 public:
  template <Operand X>
  IndexTensor(X&& x) {
    if constexpr (std::same_as<ElementOf<X>, bool>) {
      mask_ = x.shape();
      values_ = mask_positions("index", WEFT_FORWARD(x));
    } else {
      values_ = index_values("index", WEFT_FORWARD(x));
    }
  }

  Int dims() const { return mask_ ? rank_of(*mask_) : 1; }
  const Shape& shape() const { return values_.shape(); }

  /// The index, if this is a 0-d tensor of integers.
  std::optional<Int> number() const {
    return values_.dim() == 0 ? std::optional(*data_of(values_)) : none;
  }

  /// Extends `places` over the next dimensions of the source, which this tensor indexes.
  void extend(Places& places) const {
    const Range own{places.dims.end, places.dims.end + dims()};
    if (own.end > rank_of(places.source))
      fail(places.operation, "there are too many indices for shape ", places.source);
    const Layout covered = part_of(Layout::dense(places.operation, places.source), own);
    if (mask_ && *mask_ != covered.shape()) {
      fail(places.operation, "a mask of shape ", *mask_, " does not fit shape ", places.source,
           " from dimension ", own.begin);
    }
    const Layout spread =
        expanded(places.operation, Internals::layout(values_), places.positions.shape());
    if (spread.numel() > 0)
      wrap_indices(places.operation, values_, places.source, own, Negative::wraps);
    Int* positions = data_of(places.positions);
    const Int* values = data_of(values_);
    for (Int i = 0; i < spread.numel(); ++i)
      positions[i] = positions[i] * covered.numel() + values[spread.position_of(i)];
    places.dims.end = own.end;
  }

 private:
  Tensor<Int> values_;
  std::optional<Shape> mask_;
};

/// The places that a list of index tensors selects, from dimension `first` on. They broadcast.
Places places_of(const char* operation, const Shape& source, Int first, const auto& list) {
  Scratch<1024> scratch;
  std::pmr::vector<Deferred<IndexTensor, decltype(list)>> indices(&scratch);
  Shape shape;
  for_each_of(list, [&](const auto& index) {
    const Shape& own = indices.emplace_back(index).shape();
    if (!broadcast_into(shape, own))
      fail(operation, "indices of shapes ", shape, " and ", own, " do not broadcast");
  });
  Places places{operation, source, {first, first}, filled<Int>(operation, shape, 0)};
  for (const IndexTensor& index : indices) index.extend(places);
  return places;
}

/// One entry of `x[{...}]`, where some are tensors.
class AnyIndex {
 public:
  template <std::convertible_to<TensorIndex> I>
    requires(!Operand<I>)
  AnyIndex(const I& index) : basic_(index) {}

  template <Operand X>
  AnyIndex(X&& x) : tensor_(WEFT_FORWARD(x)) {
    if (const std::optional<Int> number = tensor_->number()) *this = AnyIndex(*number);
  }

  /// Gives `[view, places]`: the view that the entries other than tensors make, and the places in
  /// it that the tensors select. As in NumPy, the dimensions of adjacent tensors stay where they
  /// are, and otherwise they go to the front.
  template <class Entries>
  static auto locate(auto&& x, const Entries& entries) {
    Scratch<2048> scratch;
    std::pmr::vector<Deferred<TensorIndex, Entries>> basic(&scratch);
    std::pmr::vector<Deferred<IndexTensor, Entries>> tensors(&scratch);
    Int unnamed = x.dim();
    for (const AnyIndex& entry : entries) unnamed -= entry.taken();
    Dims indexed_dims;
    Int d = 0;  // of the view
    Int first = -1;
    bool apart = false;
    for (const AnyIndex& entry : entries) {
      if (!entry.tensor_) {
        basic.push_back(entry.basic_);
        const TensorIndex::Kind kind = entry.basic_.kind_;
        d += kind == TensorIndex::Kind::the_rest   ? unnamed
             : kind == TensorIndex::Kind::position ? 0
                                                   : 1;
        continue;
      }
      if (tensors.empty()) first = d;
      apart = apart || d != first + rank_of(indexed_dims);
      tensors.push_back(*entry.tensor_);
      for (Int n = entry.taken(); n > 0; --n) {
        basic.emplace_back(Slice());
        indexed_dims.push_back(d++);
      }
    }
    const Dims front = dims_between(0, rank_of(indexed_dims));
    auto target = restride("index", WEFT_FORWARD(x), [&](const Layout& layout) {
      const Layout view = sliced_layout(layout, basic);
      return apart ? moved(view, indexed_dims, front) : view;
    });
    Places places =
        places_of("index", target.shape(), apart ? 0 : std::max<Int>(first, 0), tensors);
    return std::pair(std::move(target), std::move(places));
  }

 private:
  /// How many dimensions of the source this entry indexes.
  Int taken() const {
    if (tensor_) return tensor_->dims();
    return basic_.kind_ == TensorIndex::Kind::position || basic_.kind_ == TensorIndex::Kind::slice
               ? 1
               : 0;
  }

  TensorIndex basic_ = Slice();
  std::optional<IndexTensor> tensor_;
};

template <class Target>
class Selected;

template <class Target>
using SelectedValues = ContainerFor<ElementOf<Target>, Target>;

template <class Target>
struct Traits<Selected<Target>> : Traits<SelectedValues<Target>> {};

template <class Target>
struct UnderlyingOf<Selected<Target>> : std::type_identity<SelectedValues<Target>> {};

/// What indexing by a tensor gives: a copy of those elements, which passes on to `Target` whatever
/// is written to it while it is still a temporary.
template <class Target>
class Selected : public Writes<Selected<Target>, SelectedValues<Target>> {
  using Values = SelectedValues<Target>;

 public:
  Selected(Target target, Places places) : target_(std::move(target)), places_(std::move(places)) {
    own() = take_from(target_, places_);
  }
  Selected(const Selected&) = default;
  Selected(Selected&&) noexcept = default;

  /// Assigning to a named selection rebinds it, as for any tensor, and leaves the target alone.
  template <Operand X>
  Selected& operator=(X&& x) & {
    own() = WEFT_FORWARD(x);
    return *this;
  }
  Selected& operator=(const Selected& other) & { return *this = static_cast<const Values&>(other); }

  template <WritableTo<Selected> X>
  Values operator=(X&& x) && {
    std::move(*this).write("assign", WEFT_FORWARD(x));
    return std::move(own());
  }

 private:
  friend Internals;

  Values& own() { return *this; }
  bool is_private() const { return Internals::is_private(target_); }

  void write(const char* operation, auto&& x) const& {
    Internals::write(static_cast<const Values&>(*this), operation, WEFT_FORWARD(x));
  }

  void write(const char* operation, auto&& x) && {
    require_visible(target_, operation);
    write(operation, WEFT_FORWARD(x));
    put_into(target_, places_, own(), PutMode::replaces);
  }

  Target target_;
  Places places_;
};

template <class X, class Entries>
auto subscript(X&& x, Entries&& entries) {
  if constexpr (Operand<Entries> && !std::same_as<ElementOf<Entries>, bool>) {
    require_indices<ElementOf<Entries>>();
  }
  auto [target, places] = [&] {
    if constexpr (Operand<Entries>) {
      return AnyIndex::locate(WEFT_FORWARD(x), std::array<AnyIndex, 1>{WEFT_FORWARD(entries)});
    } else {
      return AnyIndex::locate(WEFT_FORWARD(x), entries);
    }
  }();
  using Target = decltype(target);
  if constexpr (Lazy<Target>) {
    return take_from(eval_unchecked(target), std::move(places));
  } else if constexpr (std::same_as<Target, View<const ElementOf<X>>> ||
                       (FixedShape<X> && !Tracked<X>)) {
    return take_from(target, std::move(places));
  } else {
    return Selected<Target>(std::move(target), std::move(places));
  }
}

}  // namespace detail

/// `x[{i, j, ...}]` for a list of tensors or masks: braces, a tuple or a range.
template <class List = detail::IndexList>
auto index(Operand auto&& x, const List& indices) {
  using namespace detail;
  const auto whole = as_container("index", WEFT_FORWARD(x));
  return take_from(whole, places_of("index", whole.shape(), 0, indices));
}

/// `x[{i, j, ...}] = values` for a list of tensors or masks, or `+=` with `accumulate`.
template <class List = detail::IndexList>
void index_put_(Operand auto&& x, const List& indices, auto&& values,
                const IndexPutOptions& options = {}) {
  using namespace detail;
  put_into(WEFT_FORWARD(x), places_of("index_put", x.shape(), 0, indices), WEFT_FORWARD(values),
           options.accumulate ? PutMode::adds : PutMode::replaces);
}

/// A copy of `x` to which `index_put_` has been applied.
template <class List = detail::IndexList, class V>
auto index_put(Operand auto&& x, const List& indices, V&& values,
               const IndexPutOptions& options = {}) {
  auto result = detail::copy_for<V>("index_put", WEFT_FORWARD(x));
  index_put_(result, indices, WEFT_FORWARD(values), options);
  return result;
}

}  // namespace weft::inline WEFT_TARGET
