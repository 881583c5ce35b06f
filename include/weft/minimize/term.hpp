// One term of a sum over the elements of a mesh.
//
// In `energy.add<Tet, Matrix>(f, tets, rest)`, each row of `tets` is an *element*, and its entries
// are the element's *corners*: numbers of *points*, which are the rows of x. A term gives for a
// range of its elements their values (order 0), gradients (order 1) or Hessians (order 2), by the
// loops of `vmap`. Putting those together is left to assembly.hpp, which does not depend on `f`.
#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include "weft/autodiff/transforms/hessian.hpp"
#include "weft/autodiff/vmap/vmap.hpp"
#include "weft/minimize/loss.hpp"

namespace weft::detail {

/// What a caller chooses at run time, so that no choice compiles a loop again.
struct TermSettings {
  bool project = false;
  RobustLoss loss = {};
};

template <class T>
class EnergyTerm : public Shared {
 public:
  /// Looks at the tensors that the user may have written since. Returns whether the corners have
  /// changed.
  virtual bool refresh() = 0;

  /// Writes the derivatives of so many `elements` to `out`, one element after the other.
  virtual void evaluate(int order, const TermSettings& settings, const Tensor<T>& x, Range elements,
                        T* out) const = 0;

  Int elements() const { return corners.size(0); }
  Int unknowns() const { return corners_each * coordinates; }
  /// How many numbers an element gives.
  Int results(int order) const {
    return order == 0 ? 1 : order == 1 ? unknowns() : unknowns() * unknowns();
  }

  Tensor<Int> corners;  // a copy of the user's indices
  Shape point;          // the shape of a row of x
  Int corners_each = 0;
  Int coordinates = 0;
  Int residuals_each = 0;
};

/// A term whose parameters may be tracked, as far as a container `C` has room for that.
template <class T, class C>
class TrackedTerm : public EnergyTerm<T> {
 public:
  /// Adds to `total` what has the derivatives of the gradient in `x`. Its value may be any.
  virtual void add_gradient(C& total, const C& x) const = 0;
};

/// The part of a port that serves some `elements`. It is whole if they all share it.
inline ItemPort port_for(ItemPort port, Range elements) {
  if (port.batch_dims().size() == 0 || port.layout.size(0) == 1) return port;
  const Shape shape = splice(port.layout.shape(), {0, 1}, elements.size());
  port.data += elements.begin * port.layout.stride(0) * port.element_size();
  port.layout = Layout(shape, port.layout.strides(), 0);
  if (port.indices) {
    port.indices += elements.begin * port.index_layout.stride(0);
    port.index_layout = Layout(shape, port.index_layout.strides(), 0);
  }
  return port;
}

/// An argument as a term keeps it. A container is shared, and an expression is computed.
template <class X>
auto kept_argument(X&& x) {
  if constexpr (is_indexed<std::remove_cvref_t<X>>) {
    return x;
  } else if constexpr (!Dynamic<X> && Tracked<X>) {
    return attach_to_graph(x);
  } else {
    return eval(WEFT_FORWARD(x));
  }
}

/// Function number `Order` of the `Formulas`, for `ItemLoop`.
template <class Formulas, int Order>
struct FormulaOfOrder {
  WEFT_INLINE auto operator()(const auto&... x) const {
    if constexpr (Order == 0) return formulas.value(settings, x...);
    if constexpr (Order == 1) return formulas.gradient(settings, x...);
    if constexpr (Order == 2) return formulas.hessian(settings, x...);
  }

  const Formulas& formulas;
  TermSettings settings;
};

/// The gradient of one element. It owns its formulas, since a graph may keep it.
template <class Formulas>
struct GradientOfElement {
  WEFT_INLINE auto operator()(const auto&... x) const { return formulas.gradient({}, x...); }

  Formulas formulas;
};

/// The derivatives of that gradient in argument number `K`.
template <class Formulas, std::size_t K>
struct MixedDerivatives {
  WEFT_INLINE auto operator()(const auto&... x) const {
    const Tuple<decltype(x)...> all{{x}...};
    const auto f = [&](const auto& point, const auto& parameter) WEFT_LAMBDA {
      constexpr InputSet replaced = 1 | InputSet{1} << K;
      return sum(
          as_fixed(call_replacing<sizeof...(x), replaced>(formulas.f, all, point, parameter)));
    };
    const auto block = std::get<1>(std::get<0>(hessian(f)(at<0>(all), at<K>(all))));
    constexpr Int rows = std::remove_cvref_t<decltype(at<0>(all))>::numel();
    return gather<Pattern::dense(extents<rows, decltype(block)::numel() / rows>)>(block);
  }

  const Formulas& formulas;
};

struct SlopesTimes {
  WEFT_INLINE auto operator()(const auto& slopes, const auto& parameter) const {
    return matmul(slopes, flatten(parameter));
  }
};

template <class C, class Formulas, class Indices, class ItemTypes, class... Parameters>
class TermOf;

/// `Formulas` has the `value`, `gradient` and `hessian` of one element, whose corners are an
/// `Item`.
template <class C, class Formulas, class Indices, class Item, class... Items, class... Parameters>
class TermOf<C, Formulas, Indices, std::tuple<Item, Items...>, Parameters...> final
    : public TrackedTerm<ElementOf<Item>, C> {
  using T = ElementOf<Item>;

 public:
  /// `number` is for messages.
  TermOf(Int number, Formulas formulas, Indices indices, Parameters... parameters)
      : formulas_(std::move(formulas)),
        indices_(std::move(indices)),
        parameters_(std::move(parameters)...),
        values_(plain_values()) {
    const Shape& given = indices_.shape();
    const Shape item = Item::shape();
    const Int shared = rank_of(given) - 1;
    if (shared < 0 || shared > rank_of(item) ||
        !std::equal(given.begin() + 1, given.end(), item.begin()))
      fail("add", "the indices of term ", number, " have shape ", given,
           ", which does not give items of shape ", item);
    const auto require_batch = [&](const Shape& shape, const Shape& own) {
      const Shape batch = batch_of("add", shape, own);
      if (!batch.empty() && batch != Shape{1} && batch != Shape{given[0]})
        fail("add", "term ", number, " has ", given[0], " elements, but a parameter of shape ",
             shape, " for items of shape ", own);
    };
    std::apply([&](const auto&... x) { (require_batch(x.shape(), Items::shape()), ...); }, values_);
    this->corners = index_values("add", indices_);
    this->point = splice(item, {0, shared}, {});
    this->coordinates = Layout::dense("add", this->point).numel();
    this->corners_each = Item::numel() / this->coordinates;
    this->residuals_each = Formulas::template residuals<Item, Items...>();
  }

  bool refresh() override {
    std::apply(
        [&](auto&... values) {
          std::apply([&](const auto&... given) { (convert_again(values, given), ...); },
                     parameters_);
        },
        values_);
    Int* const kept = data_of(this->corners);
    const Layout& layout = Internals::layout(indices_);
    bool changed = false;
    for (Int i = 0; i < layout.numel(); ++i)
      changed = changed || std::cmp_not_equal(kept[i], +data_of(indices_)[layout.position_of(i)]);
    // A graph may share the old ones.
    if (changed) this->corners = index_values("add", indices_);
    return changed;
  }

  void evaluate(int order, const TermSettings& settings, const Tensor<T>& x, Range elements,
                T* out) const override {
    if (order == 0) run<0>(settings, x, elements, out);
    if (order == 1) run<1>(settings, x, elements, out);
    if (order == 2) run<2>(settings, x, elements, out);
  }

  void add_gradient(C& total, const C& x) const override {
    if constexpr (derivative_order<C>() > 1) {
      const auto gradients = vmap<Item, Items...>(GradientOfElement<Formulas>{formulas_});
      add_up_corners(total, std::apply(
                                [&](const auto&... given) {
                                  return gradients(Indexed<C>{x, this->corners}, given...);
                                },
                                parameters_));
    } else {
      with_indices<sizeof...(Items)>([&]<class... K>(K... /*parameters*/) {
        (add_linear_part<K::value>(total, detached(x)), ...);
      });
    }
  }

 private:
  auto plain_values() const {
    return std::apply(
        [](const auto&... x) { return std::make_tuple(as_items<Items>(plain_argument(x))...); },
        parameters_);
  }

  /// A parameter of another element type is read through a copy.
  template <class Given>
  static void convert_again([[maybe_unused]] const auto& values,
                            [[maybe_unused]] const Given& given) {
    using Own = SourceOf<Given>;
    if constexpr (Dynamic<Own> &&
                  !std::same_as<ElementOf<Own>,
                                ElementOf<SourceOf<std::remove_cvref_t<decltype(values)>>>>)
      store("add", source_of(values), detached(source_of(given)));
  }

  template <int Order>
  void run(const TermSettings& settings, const Tensor<T>& x, Range elements, T* out) const {
    using Formula = FormulaOfOrder<Formulas, Order>;
    using Loop = ItemLoop<Formula, Item, Items...>;
    using Result = typename Loop::template Result<0>;
    const View<T> results = borrow(out, splice(Result::shape(), {}, elements.size()));
    std::apply(
        [&](const auto&... values) {
          const ItemPort ports[] = {
              port_for(item_port(Indexed<Tensor<T>>{x, this->corners}, Item::dim()), elements),
              port_for(item_port(values, Items::dim()), elements)...,
              item_port<Access::write>(results, Result::dim())};
          Loop::template run<Access::write, T>(Formula{formulas_, settings}, elements.size(), ports,
                                               0);
        },
        values_);
  }

  /// For first derivatives, the gradient may as well be linear in parameter `K`. That compiles far
  /// more quickly than the derivative of a `grad` does.
  template <std::size_t K>
  void add_linear_part([[maybe_unused]] C& total, [[maybe_unused]] const Tensor<T>& x) const {
    if constexpr (Tracked<SourceOf<std::tuple_element_t<K, std::tuple<Parameters...>>>>) {
      using Own = std::tuple_element_t<K, std::tuple<Items...>>;
      const auto mixed = vmap<Item, Items...>(MixedDerivatives<Formulas, K + 1>{formulas_});
      const Tensor<T> slopes = std::apply(
          [&](const auto&... values) {
            return mixed(Indexed<Tensor<T>>{x, this->corners}, values...);
          },
          values_);
      add_up_corners(total, vmap<Fixed<T, Item::numel(), Own::numel()>, Own>(SlopesTimes{})(
                                slopes, std::get<K>(parameters_)));
    }
  }

  void add_up_corners(C& total, const auto& each) const {
    total = index_add(total, 0, flatten(this->corners),
                      view(each, splice(this->point, {}, this->corners.numel())));
  }

  Formulas formulas_;
  Indices indices_;
  std::tuple<Parameters...> parameters_;
  std::tuple<decltype(as_items<Items>(plain_argument(std::declval<const Parameters&>())))...>
      values_;
};

}  // namespace weft::detail
