// Weft on the small stacks of fibers. The tables of operations hold other calls to the limit too,
// where they are optimized.
#include "stack.hpp"

#include "heap.hpp"
#include "support.hpp"

using namespace test;

namespace {

/// The sum of `Count` views, in one statement.
template <std::size_t Count>
auto sum_of(const View<float>* views) {
  if constexpr (Count == 1) {
    return *views;
  } else {
    return sum_of<Count / 2>(views) + sum_of<Count / 2>(views + Count / 2);
  }
}

}  // namespace

TEST_CASE("a statement needs under 24 KB of stack", "[engine.stack]") {
  const Tensor a = ones({301, 301}), b = ones({301, 301}), column = ones({301, 1});
  const Tensor points = ones({5000, 3}), few = ones({5, 5});
  Tensor y = ones({301, 301});
  const std::function<void()> statements[] = {[&] { y = a + b; },
                                              [&] { y = few + few[0]; },
                                              [&] { y = a + t(b); },
                                              [&] { y = a + column; },
                                              [&] { y = points + points[0]; },
                                              [&] { a.copy_(a + t(a)); },
                                              [&] { y = sum(a + t(b), 0); },
                                              [&] { y = sum(a + b); }};
  for (const int threads : {2, 1}) {
    set_num_threads(threads);
    for (const auto& statement : statements) {
      CAPTURE(threads, &statement - statements);
      CHECK(stack_needed(statement) < stack_for_statement);
    }
  }
}

TEST_CASE("large calls and their gradients need under 48 KB of stack", "[engine.stack]") {
  const Tensor images = ones({2, 8, 60, 60}), kernel = ones({8, 8, 3, 3});
  const Tensor tall = ones({3000, 700}), row = ones(700);
  const std::function<void()> calls[] = {
      [&] { matmul(t(tall), tall); }, [&] { fft::fft(ones({3, 1009})); },
      [&] {
        grad([](auto x, auto w) { return sum(conv2d(x, w, {.padding = 1})); })(images, kernel);
      },
      [&] { grad([&](auto w) { return sum(tall * w); })(row); },
      [&] {
        using Vec = Fixed<float, 3>;
        const auto pairs = vmap_sum<Vec, Vec>([](auto a, auto b) { return a * b; }, 1);
        grad([&](auto x) { return sum(pairs(unsqueeze(x, 1), x)); })(ones({300, 3}));
      }};
  for (const int threads : {2, 1}) {
    set_num_threads(threads);
    for (const auto& call : calls) {
      CAPTURE(threads, &call - calls);
      CHECK(stack_needed(call) < stack_for_call);
    }
  }
}

TEST_CASE("a statement on many strided Views allocates nothing", "[engine.stack]") {
  constexpr std::size_t count = 16;
  for (const Shape& shape :
       {Shape{3, 37, 41}, Shape{2, 900, 3}, Shape{2, 3, 5000}, Shape{1, 1, 7}}) {
    const Tensor memory = ones({count, shape[0], shape[2], shape[1], 2}), y = zeros(shape);
    std::vector<View<float>> views;
    views.reserve(count);
    for (std::size_t i = 0; i < count; ++i)
      views.push_back(transpose(View(memory)[{i, ellipsis, 0}], 1, 2));
    const View target(y);
    const Int before = system_allocations();
    target = sum_of<count>(views.data());
    CHECK(system_allocations() == before);
    CHECK_THAT(y, Holds(shape, Numbers(static_cast<std::size_t>(y.numel()), count)));
  }
}
