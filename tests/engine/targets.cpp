// Passes tensors and graphs between files that are built for different instruction sets. With an
// argument it calls the narrow one alone, as it would on a processor that lacks the other.
#include "targets.hpp"

#include <cstdio>
#include <weft/autodiff.hpp>

using namespace weft;

namespace {

constexpr int rows = 19;
constexpr int columns = 7;

Tensor<float> numbered(int height, int width) {
  Tensor x = empty({height, width});
  for (int i = 0; i < height * width; ++i) x.data()[i] = static_cast<float>(i % 11);
  return x;
}

int mistakes(decltype(narrow::blend) blend, decltype(narrow::differences) differences,
             decltype(narrow::backward) backward) {
  std::byte buffer[1 << 15];
  TensorArena arena(buffer);
  const Tensor a = numbered(columns, rows);
  const Tensor b = numbered(rows, columns);
  const Var<float> leaf(b);
  const MemoryScope scope(&arena);
  const Tensor totals = blend(a, b);
  int count = arena.peak() == 0;
  backward(differences(leaf));
  for (int r = 0; r < rows; ++r) {
    float total = 0;
    for (int c = 0; c < columns; ++c) {
      total += b(r, c) + 2 * a(c, r);
      count += leaf.grad()(r, c) != (c > 0 ? b(r, c - 1) : 0) + (c + 1 < columns ? b(r, c + 1) : 0);
    }
    count += totals(r) != total;
  }
  return count;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  int count = mistakes(narrow::blend, narrow::differences, narrow::backward);
  if (argc == 1) {
    count += mistakes(wide::blend, wide::differences, narrow::backward);
    count += mistakes(wide::blend, narrow::differences, wide::backward);
    std::printf("registers of %zu and %zu bytes\n", narrow::register_bytes(),
                wide::register_bytes());
  }
  std::printf("%d mistakes\n", count);
  return count;
}
