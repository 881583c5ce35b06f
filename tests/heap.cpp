#include "heap.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

#if defined(_WIN32)
#include <malloc.h>
#endif

namespace {

std::atomic<std::int64_t> calls;

void* counted(void* block) {
  ++calls;
  return block ? block : throw std::bad_alloc();
}

#if defined(_WIN32)
void* allocate_aligned(std::size_t bytes, std::size_t unit) { return _aligned_malloc(bytes, unit); }
void free_aligned(void* block) { _aligned_free(block); }
#else
void* allocate_aligned(std::size_t bytes, std::size_t unit) {
  void* block = nullptr;
  return posix_memalign(&block, unit < sizeof block ? sizeof block : unit, bytes) == 0 ? block
                                                                                       : nullptr;
}
void free_aligned(void* block) { std::free(block); }
#endif

}  // namespace

std::int64_t test::system_allocations() { return calls; }

void* operator new(std::size_t bytes) { return counted(std::malloc(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return ++calls, std::malloc(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return counted(allocate_aligned(bytes, static_cast<std::size_t>(alignment)));
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { free_aligned(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  free_aligned(block);
}
