// Weft's entries for statements and products so small that their fixed cost is all.
#include <thread>
#include <weft/linalg.hpp>

#include "weft.hpp"

namespace bench {
namespace {

void affine(Heat& heat, std::int64_t n) {
  const Tensor a = input(n, 1), b = input(n, 2);
  assign(heat, [&] { return a * b - 2; });
}

void small_broadcast(Heat& heat) {
  const Tensor m = input({5, 5}, 1), v = input(5, 2);
  assign(heat, [&] { return m + v; });
}

void small_product(Heat& heat) {
  const Tensor m = input({5, 5}, 1), v = input(5, 2);
  assign(heat, [&] { return matmul(m, v); });
}

}  // namespace

std::vector<Entry> weft_small_entries() {
  return {{"affine_16", [](Heat& heat) { affine(heat, 16); }},
          {"threads_affine",
           [](Heat& heat) {
             std::thread([] {}).join();
             affine(heat, 16);
           }},
          {"affine_1", [](Heat& heat) { affine(heat, 1); }},
          {"affine_7", [](Heat& heat) { affine(heat, 7); }},
          {"affine_15", [](Heat& heat) { affine(heat, 15); }},
          {"small_broadcast", small_broadcast},
          {"small_product", small_product}};
}

}  // namespace bench
