// The few functions of the C++ runtime that the smoke test calls, on one thread. Neither
// Microsoft's library nor a libc++ for its ABI is at hand.
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <new>

extern "C" {
int _fltused = 0;
int _purecall() { std::abort(); }
}

void* operator new(std::size_t bytes) { return std::malloc(bytes); }
void* operator new(std::size_t bytes, std::align_val_t unit) {
  return _aligned_malloc(bytes, static_cast<std::size_t>(unit));
}
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { _aligned_free(block); }

namespace {

class Heap : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t unit) override {
    return _aligned_malloc(bytes, unit);
  }
  void do_deallocate(void* block, std::size_t, std::size_t) override { _aligned_free(block); }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

constinit Heap heap;

}  // namespace

std::pmr::memory_resource::~memory_resource() = default;
std::pmr::memory_resource* std::pmr::new_delete_resource() noexcept { return &heap; }
std::pmr::memory_resource* std::pmr::get_default_resource() noexcept { return &heap; }

void std::mutex::lock() {}
void std::mutex::unlock() noexcept {}

void std::__libcpp_verbose_abort(const char*, ...) { std::abort(); }

void* std::align(std::size_t unit, std::size_t bytes, void*& first, std::size_t& room) {
  const std::size_t gap = -reinterpret_cast<std::uintptr_t>(first) & (unit - 1);
  if (gap > room || bytes > room - gap) return nullptr;
  room -= gap;
  return first = static_cast<char*>(first) + gap;
}
