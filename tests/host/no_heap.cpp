// Transforms on Fixed values allocate nothing, from Weft or from the global heap.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <weft/autodiff.hpp>

namespace {
int allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

int main(int argc, char** /*argv*/) {
  using namespace weft;
  const Fixed<double, 2, 2> x{{argc, 2}, {3, 5}};
  const auto f = [](auto m) { return square(det(m)); };
  const int before = allocations;
  const double results[] = {grad(f)(x)(0, 0), jacobian(f)(x)(0, 0), hessian(f)(x)(0, 0, 0, 0)};
  const int during = allocations - before;
  std::printf("%g %g %g with %d allocations and %d bytes\n", results[0], results[1], results[2],
              during, static_cast<int>(peak_memory_allocated()));
}
