#include <memory_resource>
#include <thread>

#include "support.hpp"

using namespace test;

namespace {

class Ledger : public std::pmr::memory_resource {
 public:
  Int calls = 0;
  Int held = 0;
  Int limit = std::numeric_limits<Int>::max();

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (static_cast<Int>(bytes) > limit) throw std::bad_alloc();
    ++calls;
    held += static_cast<Int>(bytes);
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    held -= static_cast<Int>(bytes);
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

Int allocations_of(const auto& action) {
  Ledger ledger;
  const MemoryScope scope(&ledger);
  action();
  return ledger.calls;
}

}  // namespace

TEST_CASE("memory is counted, and a view keeps it alive", "[core.memory]") {
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  {
    const Tensor row = ones({100, 100})[7];
    CHECK(current_memory_allocated() - before >= 40000);
    CHECK(current_memory_allocated() - before < 42000);
    CHECK(sum(row).item() == 100);
  }
  CHECK(current_memory_allocated() == before);
  CHECK(peak_memory_allocated() - before >= 40000);
}

TEST_CASE("tensors are aligned to 64 bytes", "[core.memory]") {
  std::vector<Tensor<std::int8_t>> tensors;
  for (int size = 1; size < 50; ++size) {
    tensors.push_back(empty<std::int8_t>(size));
    CHECK(reinterpret_cast<std::uintptr_t>(tensors.back().data()) % 64 == 0);
  }
}

TEST_CASE("a block goes back to the resource it came from", "[core.memory]") {
  Ledger first;
  Ledger second;
  Tensor<float> x;
  Tensor<float> y;
  {
    const MemoryScope scope(&first);
    x = zeros(100);
    y = zeros(100);
  }
  const MemoryScope scope(&second);
  CHECK(first.held >= 800);
  x = {};
  std::thread([&] { y = {}; }).join();
  CHECK(first.held == 0);
  CHECK(second.calls == 0);
  CHECK(second.held == 0);
}

TEST_CASE("running out of memory is an error that leaves the target as it was", "[core.memory]") {
  Tensor x = iota({40, 40});
  Ledger ledger;
  ledger.limit = 1000;
  const MemoryScope scope(&ledger);
  CHECK_FAILS("out of memory", x += t(x));
  CHECK(x(1, 0) == 40);
  CHECK(ledger.held == 0);
}

TEST_CASE("statements allocate only for real overlap", "[core.memory]") {
  struct Particle {
    float position[3];
    float mass;
    float velocity[3];
  };
  std::vector<Particle> particles(5000, {{1, 2, 3}, 2, {4, 5, 6}});
  View position = borrow(particles, &Particle::position);
  const View velocity = borrow(particles, &Particle::velocity);
  const View mass = borrow(particles, &Particle::mass);
  Tensor x = iota({200, 200});
  const Tensor other = iota({200, 200});
  const View v = x;

  CHECK(allocations_of([&] { position += velocity / unsqueeze(mass, 1); }) == 0);
  CHECK(particles.back().position[2] == 6);
  CHECK(allocations_of([&] { x += x * 0.5; }) == 0);
  CHECK(allocations_of([&] { x = x * 2 + other; }) == 0);
  CHECK(allocations_of([&] { v += t(View(other)); }) == 0);
  CHECK(allocations_of([&] { v[Slice(0, none, 2)] = v[Slice(1, none, 2)]; }) == 0);
  CHECK(allocations_of([&] { t(v)[Slice(none, 100)] = t(v)[Slice(100, none)]; }) == 0);
  CHECK(allocations_of([&] { v += t(v); }) == 1);
}

TEST_CASE("a reduction does not materialize its argument, nor does its gradient", "[core.memory]") {
  const Tensor a = ones({1000, 1000});
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  CHECK(sum(square(a + 1)).item() == 4e6);
  CHECK(grad([&](auto k) { return sum(square(a * k)); })(tensor(3)).item() == 6e6);
  CHECK(peak_memory_allocated() - before < 400000);
}

TEST_CASE("threads may write disjoint slices, and read one tensor together", "[core.memory]") {
  const Tensor x = zeros<double>({2, 50});
  const Tensor step = ones<double>(50);
  const auto work = [&](int row) {
    for (int i = 0; i < 2000; ++i) x[row] = (x[row] + step).abs();
  };
  std::thread helper(work, 1);
  work(0);
  helper.join();
  CHECK_THAT(x, Holds(Numbers(100, 2000)));
}
