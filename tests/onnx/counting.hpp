// A memory resource that counts what is asked of it.
#pragma once

#include <cstddef>
#include <memory_resource>

namespace test {

struct CountingResource final : std::pmr::memory_resource {
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    ++allocations, bytes += size;
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
    bytes -= size;
    std::pmr::new_delete_resource()->deallocate(block, size, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int allocations = 0;
  std::size_t bytes = 0;  // that it has lent and not got back
};

}  // namespace test
