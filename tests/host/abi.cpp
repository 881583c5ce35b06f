// What a platform's ABI could change: empty bases, the width of `long`, and the spelling of types.
// It only has to compile.
#include <weft/autodiff.hpp>

namespace {

using namespace weft;

// `borrow` and `vmap` take an array of these for an array of numbers, so they have no padding.
// Microsoft's ABI gives room to a second empty base, and sometimes to the first.
template <class X, class T, std::size_t Count>
constexpr bool is_packed =
    sizeof(X) == Count * sizeof(T) && alignof(X) == alignof(T) && std::is_trivially_copyable_v<X>;

static_assert(is_packed<Fixed<char>, char, 1> && is_packed<Fixed<bool, 3>, bool, 3>);
static_assert(is_packed<Fixed<float, 3>, float, 3> && is_packed<Fixed<half, 3>, half, 3>);
static_assert(is_packed<Fixed<double, 4, 3>, double, 12>);
static_assert(is_packed<Fixed<float, 2, 3, 5>, float, 30>);
static_assert(is_packed<Dual<float, 3>, float, 4> && is_packed<Dual<Dual<double>>, double, 4>);
static_assert(is_packed<Fixed<Dual<float, 2>, 3>, float, 9>);
static_assert(sizeof(Pack<float, detail::simd::register_bytes>) ==
              4 * detail::simd::register_bytes);
static_assert(sizeof(Tensor<float>) == sizeof(void*));

// `long` is a type of its own, with 32 bits on Windows. On Apple's systems it is not std::int64_t.
static_assert(sizeof(detail::simd::LaneOf<long>) == sizeof(long));
static_assert(std::same_as<detail::DefaultElement<long>, std::int64_t>);

[[maybe_unused]] auto with_longs(const Tensor<long>& a, const Tensor<long long>& b,
                                 const Tensor<unsigned long>& c) {
  const Tensor x = zeros({2L, 3LL, 4UL});
  x[{1L, Slice(0L, 2LL)}] = 1;
  return eval(a * b + 1L + sum(c + 1UL, 0L) + x[a]);
}

struct Plain {};
template <class T>
class Nested {};
static_assert(detail::class_name<Plain>() == "Plain");
static_assert(detail::class_name<Nested<Plain>>() == "Nested");

}  // namespace
