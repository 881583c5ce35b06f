#include <array>
#include <span>

#include "support.hpp"

using namespace test;

namespace {

struct Vec3 {
  float x, y, z;
};

struct Vertex {
  Vec3 position;
  std::int16_t bone;
  std::array<float, 2> uv;
  float frame[2][2];
};

template <class R>
constexpr bool can_borrow = requires { borrow(std::declval<R>()); };

}  // namespace

static_assert(can_borrow<std::vector<float>&> && can_borrow<std::span<float>>);
static_assert(!can_borrow<std::vector<float>>, "its elements would be gone");

TEST_CASE("pointers are borrowed with any strides and alignment", "[expr.borrow]") {
  std::vector<double> memory(40);
  std::iota(memory.begin(), memory.end(), 0);
  CHECK_THAT(borrow(memory.data() + 1, {2, 2}), Holds({1, 2, 3, 4}));
  CHECK_THAT(borrow(memory.data() + 11, {2, 2}, {-10, 2}), Holds({11, 13, 1, 3}));
  borrow(memory.data() + 1, {37}) *= 2;
  CHECK((memory[37] == 74 && memory[38] == 38));

  CHECK_FAILS("null", borrow(static_cast<float*>(nullptr), {2}));
  CHECK_FAILS("differ in length", borrow(memory.data(), {2, 2}, {1}));
  CHECK_FAILS("reach beyond", as_strided(borrow(memory), {41}, {1}));
}

TEST_CASE("ranges are borrowed, and keep their constness", "[expr.borrow]") {
  const std::vector<int> numbers{1, 2, 3};
  static_assert(std::same_as<decltype(borrow(numbers)), View<const int>>);
  CHECK_THAT(borrow(numbers) * 2, Holds({2, 4, 6}));

  float grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  CHECK_THAT(borrow(grid), Holds({2, 3}, {1, 2, 3, 4, 5, 6}));
  std::vector<Vec3> points{{1, 2, 3}, {4, 5, 6}};
  CHECK_THAT(borrow<float>(std::span(points)), Holds({2, 3}, {1, 2, 3, 4, 5, 6}));
}

TEST_CASE("a member of each struct is borrowed, with its own dimensions", "[expr.borrow]") {
  std::vector<Vertex> vertices(50, {{1, 2, 3}, 7, {8, 9}, {{1, 2}, {3, 4}}});
  View position = borrow<float>(vertices, &Vertex::position);
  CHECK(position.shape() == Shape{50, 3});
  CHECK(borrow(vertices, &Vertex::uv).shape() == Shape{50, 2});
  CHECK(borrow(std::as_const(vertices), &Vertex::frame)(49, 1, 0) == 3);

  position += unsqueeze(borrow(vertices, &Vertex::bone), 1);
  for (const Vertex& v : vertices)
    CHECK((v.position.x == 8 && v.position.z == 10 && v.bone == 7 && v.uv[0] == 8));

  vertices.clear();
  CHECK(borrow<float>(vertices, &Vertex::position).shape() == Shape{0, 3});
}

TEST_CASE("from_blob shares foreign memory and releases it once", "[expr.borrow]") {
  float memory[] = {1, 2, 3, 4};
  int releases = 0;
  {
    const Tensor row =
        from_blob(memory, {2, 2}, [&](const float* data) { releases += data == memory; })[1];
    row *= 2;
    CHECK(releases == 0);
  }
  CHECK((releases == 1 && memory[3] == 8));

  Tensor x = from_blob(memory + 3, {4}, {-1});
  CHECK_THAT(x[Slice(1, none)], Holds({6, 2, 1}));
  x = x + 1;
  CHECK(memory[0] == 1);
  from_blob(memory, {4}) = 0;
  CHECK(memory[0] == 0);
}
