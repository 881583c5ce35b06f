// Memory that is used again: within an arena, and between the iterations of a loop.
#include "heap.hpp"
#include "support.hpp"

using namespace test;

namespace {

/// The share of an arena that `frame` needs, over the most memory that is alive at once.
double arena_over_live(const auto& frame) {
  std::vector<std::byte> buffer(16 << 20);
  TensorArena arena(buffer);
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  {
    const MemoryScope scope(&arena);
    frame();
  }
  arena.reset();
  return static_cast<double>(arena.peak()) / static_cast<double>(peak_memory_allocated() - before);
}

}  // namespace

TEST_CASE("a frame needs at most twice its live memory", "[core.arena]") {
  CHECK(arena_over_live([] {
          Tensor x = ones(10000);
          for (int step = 0; step < 50; ++step) x = x / sum(x) + x[0];
        }) < 2);
  CHECK(arena_over_live([] {
          Tensor x = ones(100);
          for (int step = 0; step < 200; ++step) x = cat({x, ones(100)});
        }) < 2);
  CHECK(arena_over_live([] {
          grad([](auto x) {
            for (int step = 0; step < 100; ++step) x = x / sum(x) + x[0];
            return sum(x);
          })(ones(3000));
        }) < 2);
}

TEST_CASE("an arena's blocks are aligned and apart, and all come back", "[core.arena]") {
  struct Block {
    std::byte* data;
    std::size_t bytes;
    std::size_t alignment;
    std::byte mark;
  };
  std::vector<std::byte> buffer(4 << 20);
  TensorArena arena({buffer.data() + 3, buffer.size() - 3});
  Dice dice(1);
  std::vector<Block> blocks;
  std::size_t live = 0, most = 0;
  const auto free_one = [&] {
    std::swap(blocks.data()[dice.between(0, std::ssize(blocks) - 1)], blocks.back());
    const Block block = blocks.back();
    blocks.pop_back();
    REQUIRE(std::count(block.data, block.data + block.bytes, block.mark) ==
            static_cast<Int>(block.bytes));
    arena.deallocate(block.data, block.bytes, block.alignment);
    live -= block.bytes;
  };
  for (int step = 0; step < 6000; ++step) {
    if (std::ssize(blocks) > dice.between(0, 200)) free_one();
    const auto bytes = static_cast<std::size_t>(dice.between(0, Int{1} << dice.between(0, 14)));
    const std::size_t alignment = std::size_t{1} << dice.between(0, 7);
    auto* data = static_cast<std::byte*>(arena.allocate(bytes, alignment));
    REQUIRE(reinterpret_cast<std::uintptr_t>(data) % alignment == 0);
    blocks.push_back({data, bytes, alignment, static_cast<std::byte>(step)});
    std::fill_n(data, bytes, blocks.back().mark);
    most = std::max(most, live += bytes);
  }
  CHECK(arena.peak() < 2 * most);
  while (!blocks.empty()) free_one();
  arena.reset();
  CHECK(arena.allocate(buffer.size() - 64) != nullptr);
}

TEST_CASE("a loop's large results stop coming from the system", "[core.arena]") {
  empty_cache();
  const Int held = current_memory_allocated();
  const auto calls_for_one = [] {
    const Int before = system_allocations();
    static_cast<void>(empty(1'000'003));
    return system_allocations() - before;
  };
  CHECK(calls_for_one() > 0);
  CHECK(calls_for_one() > 0);  // a size that was freed only once is not kept
  CHECK(calls_for_one() == 0);
  CHECK(calls_for_one() == 0);
  CHECK(current_memory_allocated() == held);
  empty_cache();
  CHECK(calls_for_one() > 0);
}
