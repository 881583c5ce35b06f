// Weft's entries for single layers and array operations. pytorch.py has the same inputs.
#include <weft/nn.hpp>
#include <weft/threads.hpp>

#include "weft.hpp"

namespace bench {
namespace {

void layer_norm_of_rows(Heat& heat) {
  const Tensor x = input({500, 768}, 1), weight = input(768, 2), bias = input(768, 3);
  assign(heat, [&] { return layer_norm(x, 768, weight, bias); });
}

void class_loss(Heat& heat) {
  const Tensor x = input({250, 1000}, 1);
  const Tensor labels = indices(250, 1000);
  assign(heat, [&] { return cross_entropy(x, labels); });
}

void chosen_rows(Heat& heat) {
  const Tensor x = input({10000, 250}, 1);
  const Tensor rows = indices(4000, 10000);
  assign(heat, [&] { return index_select(x, 0, rows); });
}

void side_by_side(Heat& heat) {
  const Tensor a = input({side, 500}, 1), b = input({side, 500}, 2);
  assign(heat, [&] { return cat({a, b}, 1); });
}

/// The entry that times `f` on an input of `shape`.
template <class F>
Entry on(const char* row, const Shape& shape, F f, int threads = 1) {
  return {row, [=](Heat& heat) {
            const Tensor x = input(shape, 1);
            set_num_threads(threads);
            assign<typename decltype(f(x))::value_type>(heat, [&] { return f(x); });
            set_num_threads(1);
          }};
}

using X = const Tensor<float>&;

std::vector<Entry> on_threads(int threads) {
  const auto bare = [](X x) { return eval(x * x + 1); };
  return {on(
              "threads_math", 1'000'000, [](X x) { return tanh(x) * exp(-x * x); }, threads),
          on(
              "threads_sum", 1'000'000, [](X x) { return sum(exp(x)); }, threads),
          on(
              "threads_matmul", {500, 500}, [](X x) { return matmul(x, x); }, threads),
          on(
              "threads_conv", {1, 64, 56, 56},
              [w = input({64, 64, 3, 3}, 2, 0.1)](X x) { return conv2d(x, w, {.padding = 1}); },
              threads),
          on("threads_least", 1 << 16, bare, threads),
          on("threads_small", 1000, bare, threads)};
}

}  // namespace

std::vector<Entry> weft_layer_entries() {
  return {{"layer_norm", layer_norm_of_rows},
          on("gelu", {500, 768}, [](X x) { return gelu(x); }),
          {"cross_entropy", class_loss},
          on("max_pool", {1, 64, 112, 112},
             [](X x) { return max_pool2d(x, 3, {.stride = 2, .padding = 1}); }),
          on("interpolate", {1, 15, 120, 120},
             [](X x) { return interpolate(x, {.scale_factor = 2, .mode = "bilinear"}); }),
          on("cumsum", {side, side}, [](X x) { return cumsum(x, 1); }),
          on("argmax", {side, side}, [](X x) { return argmax(x, 1); }),
          on("sort", {250, side}, [](X x) { return sort(x).values; }),
          {"index_select", chosen_rows},
          {"cat", side_by_side}};
}

std::vector<Entry> two_thread_entries() { return on_threads(2); }
std::vector<Entry> one_thread_entries() { return on_threads(1); }

}  // namespace bench
