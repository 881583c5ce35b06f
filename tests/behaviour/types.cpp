// Promotion and conversion.
#include "support.hpp"

using namespace test;

namespace {

template <class A, class B, class Result>
constexpr bool promotes = holds_type<decltype(Tensor<A>() + Tensor<B>()), Result>;

}  // namespace

static_assert(promotes<std::int8_t, std::uint8_t, std::int16_t>);
static_assert(promotes<std::uint32_t, std::int8_t, Int>);
static_assert(promotes<std::uint8_t, std::int32_t, std::int32_t>);
static_assert(promotes<Int, float, float> && promotes<float, double, double>);
static_assert(promotes<bool, bool, bool> && promotes<bool, std::uint8_t, std::uint8_t>);
static_assert(holds_type<decltype(Tensor<float>() * 2.0), float>);
static_assert(holds_type<decltype(Tensor<std::int8_t>() * Int{2}), std::int8_t>);
static_assert(holds_type<decltype(Tensor<int>() * 2.0), float>);
static_assert(holds_type<decltype(Tensor<bool>() + 1), Int>);
static_assert(holds_type<decltype(Tensor<Int>() / 2), float>);
static_assert(holds_type<decltype(exp(Tensor<int>())), float>);
static_assert(holds_type<decltype(where(Tensor<bool>(), 1, 0.5)), float>);
static_assert(holds_type<decltype(sum(Tensor<std::uint8_t>())), Int>);

TEMPLATE_TEST_CASE("integers wrap", "[behaviour.types]", std::int8_t, std::uint16_t, int,
                   long long) {
  using T = TestType;
  constexpr T most = std::numeric_limits<T>::max();
  constexpr T least = std::numeric_limits<T>::min();
  const Tensor x = tensor<T>({most, least});
  CHECK(eval(x + 1)(0) == least);
  CHECK(eval(x - 1)(1) == most);
  CHECK(eval(x * x)(0) == 1);
  CHECK(eval(-x)(1) == least);
  CHECK(eval(abs(x))(1) == least);
  CHECK((max(x).item() == most && min(x).item() == least));
  CHECK_THAT(x > 1, Holds({1, 0}));
}

TEST_CASE("bool does arithmetic as in PyTorch", "[behaviour.types]") {
  const Tensor a = tensor<bool>({0, 0, 1, 1});
  const Tensor b = tensor<bool>({0, 1, 0, 1});
  CHECK_THAT(a + b, Holds({0, 1, 1, 1}));
  CHECK_THAT(a * b, Holds({0, 0, 0, 1}));
  CHECK_THAT(a < b, Holds({0, 1, 0, 0}));
  CHECK_THAT(where(a, b, true), Holds({1, 1, 0, 1}));
  CHECK((sum(a).item() == 2 && max(a).item() && !min(a).item()));
}

TEMPLATE_TEST_CASE("reals are truncated and then wrap", "[behaviour.types]", float, double) {
  const Tensor x = tensor<TestType>({-1.75, 0.5, 300.25, 0x1p31, -0x1p40, not_a_number, inf});
  CHECK_THAT(cast<std::uint8_t>(x), Holds({255, 0, 44, 0, 0, 0, 0}));
  CHECK_THAT(cast<int>(x), Holds({-1, 0, 300, -0x1p31, 0, 0, 0}));
  CHECK_THAT(cast<std::uint32_t>(x), Holds({0x1p32 - 1, 0, 300, 0x1p31, 0, 0, 0}));
  CHECK_THAT(cast<Int>(x), Holds({-1, 0, 300, 0x1p31, -0x1p40, -0x1p63, -0x1p63}));
  CHECK_THAT(cast<bool>(x * tensor<int>({1, 0, 1, 1, 1, 1, 1})), Holds({1, 0, 1, 1, 1, 1, 1}));
  CHECK_THAT(cast<std::uint64_t>(tensor<TestType>({0x1.8p63, 7})), Holds({0x1.8p63, 7}));
  for (const TestType value : x)
    CHECK(full<int>({}, value).item() == cast<int>(tensor<TestType>(value)).item());
}

TEST_CASE("integers widen by their sign, and a narrow step in between is kept",
          "[behaviour.types]") {
  CHECK_THAT(cast<double>(tensor<std::int8_t>({-128, 127})), Holds({-128, 127}));
  CHECK_THAT(cast<float>(tensor<std::uint32_t>({0xFF000000U})), Holds({0xFF000000U}));
  CHECK_THAT(cast<double>(tensor<std::uint64_t>({std::uint64_t{3} << 62})), Holds({0x1.8p63}));
  CHECK_THAT(cast<std::int8_t>(tensor<Int>({200, -1})) + tensor<double>(0.5), Holds({-55.5, -0.5}));
  CHECK(Tensor<double>(cast<float>(tensor<double>(0.1))).item() == double{0.1F});
}
