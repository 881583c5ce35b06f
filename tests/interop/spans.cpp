#include <weft/interop/mdspan.hpp>
#include <weft/interop/span.hpp>

#include "support.hpp"

#if defined(__cpp_lib_mdspan)
namespace md = std;
#else
#include <experimental/mdspan>
namespace md = std::experimental;
#endif

using namespace test;

namespace {

template <class T, class Layout = md::layout_stride, class Sizes = md::dextents<int, 2>>
using Md = md::mdspan<T, Sizes, Layout>;

template <class X>
using SpanOf = decltype(as_span(std::declval<X>()));
template <class M, class X>
constexpr bool becomes = requires { as_mdspan<M>(std::declval<X>()); };

bool same_elements(const auto& x, const auto& m) {
  bool same = x.shape() == Shape{m.extent(0), m.extent(1)};
  for (int i = 0; same && i < x.numel(); ++i) {
    const std::array index{i / m.extent(1), i % m.extent(1)};
    same = &x(index[0], index[1]) == &m[index];
  }
  return same;
}

}  // namespace

static_assert(std::same_as<SpanOf<View<const float>>, std::span<const float>>);
static_assert(std::same_as<SpanOf<Fixed<float, 2, 3>&>, std::span<float, 6>>);
static_assert(becomes<Md<const float>, View<float>> && !becomes<Md<float>, View<const float>>);
static_assert(!becomes<Md<double>, View<float>> && !becomes<Md<float>, Fixed<float, 2, 2>>);
static_assert(std::same_as<decltype(borrow(Md<const float>())), View<const float>>);

TEST_CASE("contiguous elements are a span, and a span is a view", "[interop.spans]") {
  const Tensor x = iota({2, 3});
  const std::span row = as_span(x[1]);
  CHECK((row.data() == x.data() + 3 && row.size() == 3));
  CHECK_THAT(borrow(row.last(2)), Holds({4, 5}));
  CHECK(as_span(Tensor<float>()).empty());
  CHECK_FAILS("as_span: shape [3, 2] with strides [1, 3] is not contiguous", as_span(t(x)));
  CHECK_FAILS("as_span: this temporary", as_span(contiguous(t(x))));
}

TEST_CASE("an mdspan of each layout is borrowed", "[interop.spans]") {
  float memory[] = {0, 1, 2, 3, 4, 5, 6, 7};
  CHECK_THAT(borrow(Md<float, md::layout_right>(memory, 2, 3)), Holds({2, 3}, {0, 1, 2, 3, 4, 5}));
  CHECK_THAT(borrow(Md<float, md::layout_left>(memory, 2, 3)), Holds({2, 3}, {0, 2, 4, 1, 3, 5}));
  const Md<float>::mapping_type gaps(md::dextents<int, 2>(2, 2), std::array{2, 5});
  CHECK_THAT(borrow(Md<float>(memory, gaps)), Holds({2, 2}, {0, 5, 2, 7}));
  CHECK_THAT(borrow(md::mdspan<float, md::extents<int>>(memory + 3)), Holds(Shape{}, {3}));
  CHECK(borrow(Md<float, md::layout_right>(nullptr, 0, 3)).shape() == Shape{0, 3});
}

TEST_CASE("tensors become mdspans in place", "[interop.spans]") {
  const Tensor x = iota({4, 6});
  CHECK(same_elements(x, as_mdspan<Md<float, md::layout_right, md::extents<int, 4, 6>>>(x)));
  CHECK(same_elements(t(x), as_mdspan<Md<float, md::layout_left>>(t(x))));
  for (const Tensor<float>& part : {t(x), x[{Slice(1, 3), Slice(none, none, 2)}], slice(x, 0, 0, 0),
                                    x[{Slice(), Slice(2, 1, -1)}]}) {
    CHECK(same_elements(part, as_mdspan<Md<const float>>(part)));
#if defined(__cpp_lib_mdspan)
    CHECK(as_mdspan<2>(part).data_handle() == part.data());
#endif
  }
  CHECK(as_mdspan<md::mdspan<float, md::extents<int>>>(x[{1, 2}]).data_handle() == x.data() + 8);
}

TEST_CASE("what an mdspan cannot describe is refused", "[interop.spans]") {
  const Tensor x = iota({20, 15});
  CHECK_FAILS("as_mdspan: shape [15] does not have 2 dimensions", as_mdspan<Md<float>>(x[0]));
  CHECK_FAILS("does not have size 3 in dimension 1",
              as_mdspan<Md<float, md::layout_right, md::extents<int, 20, 3>>>(x));
  CHECK_FAILS("strides [15, 1] is not in this layout", as_mdspan<Md<float, md::layout_left>>(x));
  CHECK_FAILS("too narrow",
              as_mdspan<Md<float, md::layout_stride, md::dextents<std::int8_t, 2>>>(x));
  for (const Tensor<float>& part :
       {x[Slice(none, none, -1)], expand(x[0], {2, 15}), x[{Slice(), Slice(none, none, 2)}]}) {
    CHECK_FAILS("positive strides that nest", as_mdspan<Md<float>>(part));
  }
}
