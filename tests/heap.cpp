#include "heap.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> calls;

void* counted(void* block) {
  ++calls;
  return block ? block : throw std::bad_alloc();
}

}  // namespace

std::int64_t test::system_allocations() { return calls; }

void* operator new(std::size_t bytes) { return counted(std::malloc(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return ++calls, std::malloc(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* block = nullptr;
  const auto unit = static_cast<std::size_t>(alignment);
  return counted(posix_memalign(&block, unit < sizeof block ? sizeof block : unit, bytes) == 0
                     ? block
                     : nullptr);
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}
