// The relatives of vmap, each against its spelling in tensor operations or in plain loops.
#include "autodiff/differences.hpp"

using namespace test;

namespace {

using Number = Fixed<double>;
using Point = Fixed<double, 3>;
using Segment = Fixed<double, 2, 3>;

constexpr auto pull = [](auto a, auto b) { return (b - a) / (sum(square(b - a)) + 1); };
constexpr auto distance = [](auto a, auto b) { return sum(square(a - b)); };

auto pull_by_tensors(const auto& a, const auto& b) {
  return eval((b - a) / (sum(square(b - a), -1, {.keepdim = true}) + 1));
}

Tensor<Int> some_rows(Dice& dice, const Shape& shape, Int rows) {
  Tensor ids = empty<Int>(shape);
  std::generate_n(ids.data(), ids.numel(), [&] { return dice.between(-rows, rows - 1); });
  return ids;
}

Holds like(const auto& x, double tolerance = 1e-12) {
  return Holds(x.shape(), numbers_of(x)).within(tolerance);
}

/// Checks that `f` has the value of `g`, and its derivatives in both modes.
void check_same(const auto& f, const auto& g, const Tensor<double>& x, const Tensor<double>& y) {
  Dice dice(5);
  const Tensor expected = g(x, y), weights = dice.reals(expected.shape());
  REQUIRE_THAT(f(x, y), like(expected));
  const auto gradients = [&](const auto& h) {
    return grad([&](auto a, auto b) { return sum(h(a, b) * weights); })(x, y);
  };
  const auto [gx, gy] = gradients(f);
  const auto [hx, hy] = gradients(g);
  REQUIRE_THAT(gx, like(hx, 1e-11));
  REQUIRE_THAT(gy, like(hy, 1e-11));
  const std::tuple directions{dice.reals(x.shape()), dice.reals(y.shape())};
  const Tensor tangent = jvp(f, std::tuple{x, y}, directions).tangent;
  REQUIRE(close(inner_sum(tangent, weights),
                inner_sum(hx, std::get<0>(directions)) + inner_sum(hy, std::get<1>(directions)),
                1e-10));
}

}  // namespace

TEMPLATE_TEST_CASE("items are read and written in any layouts", "[autodiff.vmap_forms]",
                   (Fixed<float>), (Fixed<float, 2>), (Fixed<float, 3>), (Fixed<double, 3>),
                   (Fixed<float, 4>), (Fixed<double, 2, 5>), (Fixed<std::int16_t, 3>)) {
  using T = typename TestType::value_type;
  const auto f = [](auto a, auto b) { return a * 2 - b; };
  Dice dice(1);
  for (int round = 0; round < 150; ++round) {
    const Shape batch = dice.shape(2000);
    const Shape shape = detail::splice(TestType::shape(), {}, batch);
    const Tensor a = dice.scattered<T>(shape);
    const Tensor b = dice.scattered<T>(detail::splice(TestType::shape(), {}, dice.part_of(batch)));
    Numbers expected = numbers_of(a, shape);
    std::transform(expected.begin(), expected.end(), numbers_of(b, shape).begin(), expected.begin(),
                   f);
    CAPTURE(round, shape);
    REQUIRE_THAT((vmap<TestType, TestType>(f)(a, b)), Holds(shape, expected));

    Numbers totals(TestType::numel());
    for (std::size_t i = 0; i < expected.size(); ++i) totals[i % totals.size()] += expected[i];
    REQUIRE_THAT((vmap_sum<TestType, TestType>(f)(a, b)), Holds(TestType::shape(), totals));

    vmap_into<TestType, TestType>(a, f, a, b);
    REQUIRE_THAT(a, Holds(expected));
  }
}

TEST_CASE("indexed arguments agree with indexing", "[autodiff.vmap_forms]") {
  const auto spring = [](auto ends, auto k) { return k * sum(sin(ends[1] - ends[0])); };
  Dice dice(2);
  for (const Int count : {0, 1, 7, 16, 203, 9000}) {
    const Tensor ids = some_rows(dice, {count, 2}, 11);
    const auto unfused = [&](auto x, auto k) {
      const auto ends = x[ids];
      return eval(k * sum(sin(select(ends, 1, 1) - select(ends, 1, 0)), 1));
    };
    const Tensor x = t(dice.reals({3, 11})), k = dice.reals(count % 2 == 0 ? count : 1);
    CAPTURE(count);
    check_same([&](auto a, auto b) { return vmap<Segment, Number>(spring)(indexed(a, ids), b); },
               unfused, x, k);
    check_same(
        [&](auto a, auto b) { return vmap_sum<Segment, Number>(spring)(indexed(a, ids), b); },
        [&](auto a, auto b) { return sum(unfused(a, b)); }, contiguous(x), k);
  }

  const Tensor x = iota<double>({4, 3});
  const auto twice = vmap<Number>([](auto a) { return 2 * a; });
  CHECK_THAT(twice(indexed(x, tensor<std::uint8_t>({3, 0}))), Holds({2, 3}, {18, 20, 22, 0, 2, 4}));
  CHECK_FAILS("index 4 is out of range for dimension 0 of shape [4, 3]", indexed(x, at({0, 4})));
  CHECK_FAILS("index -5 is out of range", indexed(x, at({-5})));
  CHECK_FAILS("no rows", indexed(x[0][0], at({0})));
}

TEST_CASE("sums over all pairs agree with broadcasts", "[autodiff.vmap_forms]") {
  Dice dice(3);
  for (const auto& [n, m] : {std::pair{0, 5}, {5, 0}, {1, 300}, {37, 130}, {300, 3}, {150, 260}}) {
    for (const Int dim : {0, -1}) {
      CAPTURE(n, m, dim);
      check_same(
          [&](auto a, auto b) { return vmap_sum<Point, Point>(pull, dim)(unsqueeze(a, 1), b); },
          [&](auto a, auto b) { return sum(pull_by_tensors(unsqueeze(a, 1), b), -dim); },
          dice.reals({n, 3}), dice.reals({m, 3}));
    }
  }
  CHECK_FAILS("dimension 1 is out of range",
              vmap_sum<Point, Point>(pull, 1)(ones({2, 3}), ones(3)));

  const Tensor x = iota<double>(20), ones_20 = ones<double>(20);
  const auto near = [](auto a, auto u, auto b, auto v) {
    return std::tuple{abs(a - b) < 1.5, u * v};
  };
  const auto [counts, products] = vmap_sum<Number, Number, Number, Number>(near, 1)(
      unsqueeze(x, 1), unsqueeze(x, 1), x, ones_20);
  static_assert(holds_type<decltype(counts), Int>);
  CHECK_THAT(counts[Slice(0, 3)], Holds({2, 3, 3}));
  CHECK_THAT(products[Slice(0, 3)], Holds({0, 20, 40}));
}

TEST_CASE("long sums keep their precision, and their infinities", "[autodiff.vmap_forms]") {
  const auto product = [](auto a, auto b) { return a * b; };
  using Float = Fixed<float>;
  const Tensor tenths = expand(full({}, 0.1F), 1'000'000);
  CHECK_THAT((vmap_sum<Float, Float>(product)(tenths, 1)), Holds({1e5}).within(1e-6));
  const auto rows = vmap_sum<Float, Float>(product, 1);
  CHECK_THAT(rows(ones({16, 1}), tenths[Slice(0, 200'000)]), Holds(Numbers(16, 2e4)).within(1e-6));
  CHECK_THAT(rows(full({16, 1}, inf), ones(100)), Holds(Numbers(16, inf)));
  CHECK_THAT((vmap_sum<Float, Float>(product)(ones(100), inf)), Holds({inf}));

  const auto turned = [](auto a) { return a * std::complex<float>(0, 1); };
  CHECK(vmap_sum<Float>(turned)(ones(99)).item() == std::complex<float>(0, 99));
  const auto narrowed = [](auto a) { return cast<float>(a); };
  CHECK_THAT(vmap_sum<Point>(narrowed)(ones<double>({99, 3})), Holds({99, 99, 99}));

  const Tensor total = vmap_sum<Fixed<half>>([](auto a) { return a; })(ones<half>(5000));
  static_assert(holds_type<decltype(total), half>);
  CHECK_THAT(total, Holds({5000}));
}

TEST_CASE("the least and the greatest agree with min and max", "[autodiff.vmap_forms]") {
  Dice dice(4);
  for (const auto& [n, m] : {std::pair{0, 5}, {1, 300}, {37, 13}, {700, 120}}) {
    const Tensor x = dice.scattered<double>({n, 1, 3}), centres = dice.scattered<double>({m, 3});
    if (n == 37) x(5, 0, 1) = centres(7, 0) = not_a_number;
    const Tensor all = sum(square(x - centres), -1);
    // Only contiguous items take the quick way.
    for (const Tensor<double>& y : {centres, clone(centres)}) {
      const auto [least, nearest] = vmap_min<Point, Point>(distance, 1)(x, y);
      const auto [greatest, farthest] = vmap_max<Point, Point>(distance, -1)(x, y);
      REQUIRE_THAT(least, like(amin(all, 1)));
      REQUIRE_THAT(nearest, like(argmin(all, 1)));
      REQUIRE_THAT(greatest, like(amax(all, 1)));
      REQUIRE_THAT(farthest, like(argmax(all, 1)));
    }
    const Tensor ids = some_rows(dice, 9, m);
    check_same(
        [&](auto a, auto b) {
          return vmap_min<Point, Point>(distance, 1)(a, indexed(b, ids)).values;
        },
        [&](auto a, auto b) { return min(sum(square(a - b[ids]), -1), 1).values; },
        dice.reals({n, 1, 3}), dice.reals({m, 3}));
  }
  const auto itself = vmap_max<Number>([](auto a) { return a; }, 0);
  CHECK_THAT(itself(tensor<double>({1, 5, 5})).indices, Holds({}, {1}));
  CHECK_THAT(itself(indexed(tensor<double>({{1, 9}, {5, 2}}), at({1, 1, 0}))).indices,
             Holds({0, 2}));
  const auto gap = vmap_min<Fixed<int>, Fixed<int>>([](auto a, auto b) { return abs(a - b); }, 1);
  CHECK_THAT(gap(iota<int>({16, 1}), tensor<int>({9, 1})).indices[Slice(4, 7)], Holds({1, 0, 0}));
  CHECK_FAILS("no element to choose", itself(zeros<double>(0)));
}

TEST_CASE("several results are differentiable together", "[autodiff.vmap_forms]") {
  Dice dice(6);
  const double scale = 1.5;
  const auto unfused = [&](auto a, auto b) {
    return eval(pull_by_tensors(a, b) *
                unsqueeze(where(select(a, 1, 0) > 0, 1, 2) * scale * sum(a * b, 1), 1));
  };
  const auto through = [](auto f) {
    return [f](auto a, auto b) {
      const auto [direction, positive, size] = vmap<Point, Point>(f)(a, b);
      static_assert(std::same_as<decltype(positive), const Tensor<bool>>);
      return eval(direction * unsqueeze(where(positive, 1, 2) * size, 1));
    };
  };
  const auto by_value = [scale = +scale](auto a, auto b) {
    return std::tuple{pull(a, b), a[0] > 0, scale * dot(a, b)};
  };
  const auto by_reference = [&by_value](auto a, auto b) { return by_value(a, b); };
  check_same(through(by_value), unfused, dice.reals({41, 3}), dice.reals(3));
  check_same(through(by_reference), unfused, dice.reals({41, 3}), dice.reals(3));
}

TEST_CASE("transforms work inside and around vmap", "[autodiff.vmap_forms]") {
  const auto energy = [](auto p, auto k) { return k * p[0] * p[1] * p[2]; };
  const Tensor p = tensor<double>({{1, 2, 3}, {4, 5, 6}});
  const auto [value, gradients] = vmap<Point, Number>(value_and_grad(energy))(p, 2);
  CHECK_THAT(value, Holds({12, 240}));
  CHECK_THAT(std::get<0>(gradients), Holds({12, 6, 4, 60, 48, 40}));
  CHECK_THAT(std::get<1>(gradients), Holds({6, 120}));

  const auto [of_p, of_k] = vmap<Point, Number>(hessian(energy))(p, 2);
  CHECK_THAT(std::get<0>(of_p)[0], Holds({3, 3}, {0, 6, 4, 6, 0, 2, 4, 2, 0}));
  CHECK_THAT(std::get<1>(of_p), Holds({2, 3}, {6, 3, 2, 30, 24, 20}));
  CHECK_THAT(std::get<0>(of_k), Holds({2, 3}, {6, 3, 2, 30, 24, 20}));
  CHECK_THAT(std::get<1>(of_k), Holds({2}, {0, 0}));

  const auto total = [&](auto x) {
    return vmap_sum<Point, Number>(energy)(indexed(x, at({0, 0})), 2);
  };
  CHECK_THAT(hvp(total, p, ones_like(p)), Holds({20, 16, 12, 0, 0, 0}));
}

TEST_CASE("vmap_into writes an engine's structs", "[autodiff.vmap_forms]") {
  struct Body {
    Point position;
    int id;
    Point velocity;
  };
  std::vector<Body> bodies(21);
  const View position = borrow(bodies, &Body::position), velocity = borrow(bodies, &Body::velocity);
  position = iota<double>({21, 3});
  const auto step = [](auto x, auto v, auto dt) { return std::tuple{x + dt * v, v - x}; };
  {
    const MemoryScope scope(std::pmr::null_memory_resource());
    for (int i = 0; i < 2; ++i)
      vmap_into<Point, Point, Number>(std::tie(position, velocity), step, position, velocity, 0.5);
  }
  CHECK_THAT(position, like(0.5 * iota<double>({21, 3})));
  CHECK_THAT(velocity, like(-2 * iota<double>({21, 3})));
  CHECK(std::all_of(bodies.begin(), bodies.end(), [](const Body& body) { return body.id == 0; }));

  const auto same = [](auto a) { return a; };
  const Tensor x = iota<double>({900, 3}), reversed = flip(x, 0);
  vmap_into<Point>(x, same, indexed(x, arange(899, -1, -1)));
  CHECK_THAT(x, like(reversed));
  vmap_into<Point>(x[Slice(1, none)], same, x[Slice(none, -1)]);
  CHECK_THAT(x[Slice(1, none)], like(reversed[Slice(none, -1)]));

  CHECK_FAILS("batch shape [900] into the batch shape [21]", vmap_into<Point>(position, same, x));
  CHECK_FAILS("does not end in the item's shape", vmap_into<Point>(t(x), same, x));
  CHECK_FAILS("share elements", vmap_into<Point, Point, Number>(std::tie(position, position), step,
                                                                position, velocity, 1));
}

TEST_CASE("sums of items do not depend on the number of threads", "[autodiff.vmap_forms]") {
  Dice dice(7);
  const Tensor x = dice.reals({300, 3});
  const Tensor ids = some_rows(dice, {30000, 2}, 300);
  const auto loss = [&](auto a) {
    const auto stretch = [](auto ends) { return distance(ends[0], ends[1]); };
    return sum(square(vmap_sum<Point, Point>(pull, 1)(unsqueeze(a, 1), a))) +
           vmap_sum<Segment>(stretch)(indexed(a, ids));
  };
  const auto [value, gradient] = value_and_grad(loss)(x);
  for (const int threads : {2, 5}) {
    set_num_threads(threads);
    const auto [again, slope] = value_and_grad(loss)(x);
    set_num_threads(1);
    CHECK_THAT(again, like(value, 0));
    CHECK_THAT(slope, like(gradient, 0));
  }
}

TEST_CASE("all pairs need memory for one row", "[autodiff.vmap_forms]") {
  const auto peak_for = [](Int n) {
    const Tensor x = Dice(8).reals({n, 3});
    reset_peak_memory_stats();
    const Int before = current_memory_allocated();
    grad([](auto a) { return sum(vmap_sum<Point, Point>(pull, 1)(unsqueeze(a, 1), a)); })(x);
    vmap_min<Point, Point>(distance, 1)(unsqueeze(x, 1), x);
    return peak_memory_allocated() - before;
  };
  CHECK(peak_for(600) <= 10 * peak_for(60));
}
