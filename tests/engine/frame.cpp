#include <memory_resource>

#include "heap.hpp"
#include "support.hpp"

using namespace test;

namespace {

/// What lasts from one frame to the next.
struct Learner {
  Tensor<float> images = Dice(1).reals<float>({2, 3, 40, 40});
  Var<float> filters{Dice(2).reals<float>({16, 3, 3, 3}, -0.1, 0.1)};
  Var<float> weights{Dice(3).reals<float>({16 * 38, 30}, -0.1, 0.1)};
  optim::SGD<float> optimizer{{filters, weights}, {.lr = 0.01, .momentum = 0.5}};

  float frame() {
    optimizer.zero_grad();
    const Var<float> features = view(Var(tanh(conv2d(Var(images), filters))), {-1, 16 * 38});
    const Var<float> y = matmul(features, weights);
    const Var<float> loss = sum(y * y) / y.numel();
    loss.backward();
    optimizer.step();
    return loss.item();
  }
};

auto within(TensorArena& arena, const auto& f) {
  const MemoryScope scope(&arena);
  return f();
}

/// Refuses the request that `left` counts down to.
class Miser : public std::pmr::memory_resource {
 public:
  Int left = 0;
  Int held = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (left-- == 0) throw std::bad_alloc();
    ++held;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    --held;
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

TEST_CASE("a frame in an arena never calls the system's allocator", "[engine.frame]") {
  Learner on_the_heap;
  const float expected[] = {on_the_heap.frame(), on_the_heap.frame(), on_the_heap.frame()};
  CHECK(expected[2] < expected[0]);

  std::vector<std::byte> buffer(64 << 20);
  for (const int threads : {3, 1}) {
    set_num_threads(threads);
    Learner learner;
    TensorArena arena(buffer);
    for (const float loss : expected) {
      const Int before = system_allocations();
      const float found = within(arena, [&] { return learner.frame(); });
      arena.reset();
      CHECK(system_allocations() == before);
      CHECK(found == loss);
      std::fill_n(buffer.begin(), arena.peak(), std::byte{0xff});
    }
    CHECK(numbers_of(learner.weights.grad()) == numbers_of(on_the_heap.weights.grad()));
  }
}

TEST_CASE("transforms take lists and graphs from the arena", "[engine.frame]") {
  std::vector<std::byte> buffer(1 << 20);
  TensorArena arena(buffer);
  const std::pmr::vector<Tensor<float>> list{full(3, 2.0F), full(3, 5.0F)};
  const auto product = [](const auto& x) {
    return sum(checkpoint([](auto a, auto b) { return eval(a * b); }, x[0], x[1]));
  };
  const Int before = system_allocations();
  const float slope = within(arena, [&] { return grad(product)(list)[0](0); });
  CHECK(system_allocations() == before);
  CHECK(slope == 5);
}

TEST_CASE("an arena is not reset under what outlived its frame", "[engine.frame]") {
  std::vector<std::byte> buffer(4001);
  TensorArena arena({buffer.data() + 1, 4000});
  Tensor<float> state;
  {
    const MemoryScope scope(&arena);
    state = ones(100);
    CHECK_FAILS("needs more than the arena's 4000 bytes", ones(1000));
  }
  CHECK_FAILS("has outlived the frame", arena.reset());
  CHECK_THAT(state, Holds(Numbers(100, 1)));
  state = {};
  for (int frame = 0; frame < 3; ++frame) {
    arena.reset();
    CHECK(within(arena, [] { return ones(800)(0); }) == 1);
  }

  TensorArena nothing({});
  CHECK_FAILS("out of memory", within(nothing, [] { return ones(1); }));
}

TEST_CASE("memory may run out at any point of a frame", "[engine.frame]") {
  Learner learner;
  learner.images = learner.images[{Slice(0, 1), Slice(), Slice(0, 4)}];
  const Numbers weights = numbers_of(learner.weights);
  empty_cache();  // or Weft would empty it, and then ask again
  Miser miser;
  const MemoryScope scope(&miser);
  for (Int allowed = 0; miser.left <= 0; ++allowed) {
    REQUIRE(learner.weights.data()[0] == weights[0]);
    miser.left = allowed;
    const std::string failure = failure_of([&] { learner.frame(); });
    REQUIRE(miser.held == 0);
    if (miser.left >= 0) break;
    REQUIRE_THAT(failure, Catch::Matchers::ContainsSubstring("out of memory"));
  }
}

TEST_CASE("a call that runs out of memory is an error that changes nothing", "[engine.frame]") {
  empty_cache();
  Miser miser;
  miser.left = -1;
  const MemoryScope scope(&miser);
  const auto at_every_point = [&](const auto& call, const auto& is_unchanged) {
    for (Int allowed = 0;; ++allowed) {
      miser.left = allowed;
      const std::string failure = failure_of(call);
      if (std::exchange(miser.left, -1) >= 0) return;
      REQUIRE_THAT(failure, Catch::Matchers::ContainsSubstring("out of memory"));
      REQUIRE(is_unchanged());
    }
  };
  const Tensor x = ones({4, 2});
  const auto lists = [&] {
    return std::tuple(unbind(x), chunk(x, 2), meshgrid({x[0], x[1]}), broadcast_tensors({x, x[0]}));
  };
  at_every_point(lists, [] { return true; });

  // Totals that were handed out need new memory, and 16-bit ones their own.
  const Var a(ones(2));
  const Var b(ones<half>(2));
  const Var c(ones<half>(2));
  const Var loss = sum(a * b * c);
  loss.backward();
  const std::tuple earlier{a.grad(), b.grad(), c.grad()};
  const auto total = [&] { return sum(a.grad() + b.grad() + c.grad()).item(); };
  at_every_point([&] { loss.backward(); }, [&] { return total() == 6; });
  CHECK(total() == 12);
  CHECK_THAT(std::get<1>(earlier), Holds({1, 1}));
}
