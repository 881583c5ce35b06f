// mdspan in both directions. This goes by the members of the type, so it serves std::mdspan and the
// reference implementation alike, and needs neither.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <version>
#if defined(__cpp_lib_mdspan)
#include <mdspan>
#endif

#include "weft/tensor.hpp"
#include "weft/interop/lend.hpp"
// clang-format on

namespace weft::inline WEFT_TARGET {
namespace detail {

/// An mdspan whose elements are plain memory, a fixed distance apart along each dimension.
template <class M>
concept StridedMdspan = std::same_as<typename M::data_handle_type, typename M::element_type*> &&
                        std::same_as<typename M::reference, typename M::element_type&> &&
                        Element<typename M::value_type> && M::mapping_type::is_always_strided();

/// The strides of `layout` in the form that `layout_stride` demands: in some order of the
/// dimensions, the first stride is positive, and each other is at least the previous stride times
/// the previous size. Dimensions of size 1 are given a stride that fits.
inline Strides nested_strides(const Layout& layout) {
  if (layout.numel() == 0) return Layout::dense("as_mdspan", layout.shape()).strides();
  Int beyond = 1;
  for (Int d = 0; d < layout.rank(); ++d) {
    if (layout.size(d) == 1) continue;
    const Int stride = layout.stride(d);
    bool nested = stride > 0;
    for (Int e = 0; e < layout.rank(); ++e) {
      if (e != d && layout.size(e) > 1 && layout.stride(e) >= stride)
        nested = nested && layout.stride(e) >= stride * layout.size(d);
    }
    if (!nested) {
      fail("as_mdspan", "layout_stride needs positive strides that nest, which ", layout.strides(),
           " for shape ", layout.shape(), " are not; contiguous() makes a copy that fits");
    }
    beyond = std::max(beyond, stride * layout.size(d));
  }
  Strides strides = layout.strides();
  for (Int d = 0; d < layout.rank(); ++d) {
    if (layout.size(d) == 1) strides[d] = beyond;
  }
  return strides;
}

template <class M>
auto mdspan_indices(const char* what, const Shape& entries) {
  using I = typename M::index_type;
  std::array<I, M::rank()> result{};
  for (std::size_t d = 0; d < result.size(); ++d) {
    if (!std::in_range<I>(entries[d]))
      fail("as_mdspan", "the index type is too narrow for ", what, entries);
    result[d] = static_cast<I>(entries[d]);
  }
  return result;
}

template <class M>
typename M::mapping_type mdspan_mapping(const Layout& layout) {
  using Mapping = typename M::mapping_type;
  const Shape& shape = layout.shape();
  if (shape.size() != M::rank())
    fail("as_mdspan", "shape ", shape, " does not have ", M::rank(), " dimensions");
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const std::size_t wanted = M::static_extent(d);
    if (wanted != std::dynamic_extent && std::cmp_not_equal(wanted, shape[d]))
      fail("as_mdspan", "shape ", shape, " does not have size ", wanted, " in dimension ", d);
  }
  if (!std::in_range<typename M::index_type>(std::max(layout.numel(), layout.reach().size())))
    fail("as_mdspan", "the index type is too narrow for shape ", shape);

  const auto sizes = mdspan_indices<M>("shape ", shape);
  const typename M::extents_type extents(sizes);
  if constexpr (std::constructible_from<Mapping, decltype(extents), decltype(sizes)>) {
    return Mapping(extents, mdspan_indices<M>("strides ", nested_strides(layout)));
  } else {
    const Mapping mapping(extents);
    if constexpr (M::rank() > 0) {
      for (std::size_t d = 0; d < M::rank() && layout.numel() > 0; ++d) {
        if (shape[d] > 1 && std::cmp_not_equal(mapping.stride(d), layout.strides()[d])) {
          fail("as_mdspan", "shape ", shape, " with strides ", layout.strides(),
               " is not in this layout; use layout_stride");
        }
      }
    }
    return mapping;
  }
}

}  // namespace detail

/// A view of the elements of an mdspan, in any strided layout.
template <detail::StridedMdspan M>
View<typename M::element_type> borrow(const M& elements) {
  Shape shape;
  Strides strides;
  if constexpr (M::rank() > 0) {
    for (std::size_t d = 0; d < M::rank(); ++d) {
      shape.push_back(detail::AnyInteger(elements.extent(d)));
      strides.push_back(detail::AnyInteger(elements.stride(d)));
    }
  }
  // A layout of the user's own need not start at position 0.
  auto* first = elements.data_handle();
  if (std::find(shape.begin(), shape.end(), 0) == shape.end())
    first += std::apply(elements.mapping(), std::array<typename M::index_type, M::rank()>{});
  return borrow(first, shape, strides);
}

/// The elements of a Tensor, View or Fixed as an mdspan of type `M`, whose extents and layout they
/// must fit. They must outlive it.
template <detail::StridedMdspan M, detail::Lendable X>
  requires std::convertible_to<detail::LentElement<X>*, typename M::data_handle_type>
M as_mdspan(X&& x) {
  return M(detail::lend("as_mdspan", WEFT_FORWARD(x)),
           detail::mdspan_mapping<M>(detail::Internals::layout(x)));
}

#if defined(__cpp_lib_mdspan)
/// The elements as a `std::mdspan` of `Rank` run-time extents and `layout_stride`. Needs C++23.
template <std::size_t Rank, detail::Lendable X>
auto as_mdspan(X&& x) {
  using Sizes = std::dextents<std::int64_t, Rank>;
  return as_mdspan<std::mdspan<detail::LentElement<X>, Sizes, std::layout_stride>>(WEFT_FORWARD(x));
}
#endif

}  // namespace weft::inline WEFT_TARGET

#include "weft/core/epilogue.hpp"
