// Each sample of the manual, between what it presumes and what it claims. `#include "page/heading"`
// brings the sample in; extract.cmake makes those files, and turns some of their comments into
// checks.
#include <functional>
#include <weft/interop/dlpack.hpp>
#include <weft/interop/eigen.hpp>
#include <weft/interop/span.hpp>
#include <weft/npz.hpp>
#include <weft/safetensors.hpp>

#include "manual/samples.hpp"
#include "pytorch_tables/table.hpp"
#include "tutorial/a_tensor"

// clang-format off
#include "dispatch/top"
#include "dispatch/top_2"
// clang-format on

using namespace test;

TEST_CASE("dispatch.md", "[manual]") {
  const Tensor v = tensor<float>({2, 4});
  CHECK((slow_down(v) == 5 && v(1) == 2 && slow_down.level() == CpuLevel::baseline));
}

TEST_CASE_METHOD(InTemporaryFolder, "README", "[manual]") {
  save_npy("photo.npy", tensor({0, 10}));
#include "readme/tensors"
  const double gap = u(1) - u(0);
  CHECK(close(u(0) + u(1), 10, 1e-4));
  CHECK(close(gap + 20 * gap / std::hypot(gap, 1), 10, 1e-4));  // where the energy is least
}

TEST_CASE("README, on whole computations", "[manual]") {
  const Tensor x = tensor<float>({{0, 0, 0}, {2, 0, 0}});
  const Tensor edges = tensor<int>({{0, 1}});
#include "readme/whole_computations"
  const double force = 2 / std::pow(4.01, 1.5);
  CHECK_THAT(gravity, Holds({force, 0, 0, -force, 0, 0}).within(1e-6));
  CHECK_THAT(tension, Holds({2, 0, 0, -2, 0, 0}));
}

TEST_CASE("whole.md, on results and items", "[manual]") {
  {
    const Tensor x = tensor<float>({2}), v = tensor<float>({3});
#include "whole/several_results"
    CHECK_THAT(cat({positions, velocities, x, v}), Holds({4, 2, 4, 2}));
  }
  struct Body {
    float position[3];
    float velocity[3];
  };
  std::vector<Body> bodies{{{0, -1, 0}, {4, -4, 0}}};
#include "whole/items"
  CHECK_THAT(cat({moved, turned}), Holds({1, -2, 0, 4, 4, 0}));
  CHECK((bodies[0].position[1] == -2 && bodies[0].velocity[1] == 4));

  const Tensor x = tensor<float>({{0, 0, 0}, {2, 0, 0}}),
               centres = tensor<float>({{3, 0, 0}, {0, 1, 0}});
#include "whole/all_pairs"
  CHECK_THAT(forces, Holds({0.4, 0, 0, -0.4, 0, 0}).within(1e-6));
  CHECK_THAT(squares + nearest, Holds({2, 1}));
}

TEST_CASE("whole.md, on derivatives and blocks", "[manual]") {
  const Tensor points = tensor<double>({{0, 0, 0}, {2, 0, 0}, {2, 1, 0}});
  const Tensor springs = tensor<int>({{0, 1}, {1, 2}});
#include "whole/meshes"
  CHECK_THAT(slopes, Holds({-2, 0, 0, 2, 0, 0, 0, 0, 0}));
  CHECK_THAT((blocks[{0, 0, Slice(), 0}]), Holds({2, 0, 0, 0, 1, 0, 0, 0, 1}).within(1e-14));

#include "whole/loops"
  CHECK(close(slope, (fall(Fixed<double>(0.5 + 1e-6)) - fall(Fixed<double>(0.5 - 1e-6))) / 2e-6,
              1e-7));

  const Tensor x = ones({3, 2}), w = ones({2, 4});
#include "whole/blocks"
  CHECK_THAT(scores, Holds(Numbers(3, 2 + std::log(4))).within(1e-6));
}

TEST_CASE("tutorial.md", "[manual]") {
#include "tutorial/a_tensor_2"
#include "tutorial/a_tensor_3"
#include "tutorial/views"
#include "tutorial/views_2"
#include "tutorial/one_statement_one_loop"
#include "tutorial/a_gradient"
#include "tutorial/a_fit"
#include "tutorial/a_fit_2"
}

TEST_CASE("tensors.md", "[manual]") {
#include "tensors/top"
#include "tensors/indexing_and_writing"
  CHECK_THAT(x, Holds({2, 3}, {0, 2, 3, 0, 5, -1}));

  struct Vec3 {
    float x = 0, y = 0, z = 0;
  };
  const Tensor force = tensor({2, 4, 6});
  const float dt = 0.5;
  reset_peak_memory_stats();
  const auto peak = peak_memory_allocated();
#include "tensors/memory_that_belongs_to_the_host"
  CHECK(peak_memory_allocated() == peak);
  CHECK(vertices[999].position.z == 1.5);
}

TEST_CASE("expressions.md", "[manual]") {
  Tensor x = tensor({0, 0.5, 2.5});
  SECTION("a statement") {
    const Tensor a = tensor({1, 5}), b = tensor({4, 1});
#include "expressions/top"
    CHECK_THAT(y, Holds({0, 0, 4}));
    CHECK(d == 25);
  }
  SECTION("auto") {
    const auto f = [](const auto& v) { return v * 2; };
    Tensor y = zeros({3});
#include "expressions/auto"
  }
  SECTION("map") {
#include "expressions/your_own_pointwise_functions"
    CHECK_THAT(y, Holds({0, 0.5, 1}));
  }
}

TEST_CASE("derivatives.md", "[manual]") {
  SECTION("transforms") {
    const Tensor x = zeros({2}), target = tensor({1, 2}), direction = tensor({2, 1});
#include "derivatives/top"
    CHECK_THAT(cat({g, gradient}), Holds({-3, -8, -3, -8}));
    CHECK((value.item() == 5 && same.item() == 5 && tangent.item() == -14));
  }
  SECTION("Var") {
    const Tensor weights = zeros({1}), x = tensor({2}), y = tensor({0.5});
#include "derivatives/pytorch_s_style"
    CHECK_THAT(weights, Holds({0.25}).within(0.01));
  }
  SECTION("a loop") {
    // The middle one of three cools as (1 - k)^100, and the first follows it.
    const Tensor initial = tensor({1, 1, 0}), target = zeros({3});
#include "derivatives/simulations"
    const auto [value, slope] = value_and_grad(loss)(0.01F);
    CHECK(close(value.item(), 2 * std::pow(0.99, 200), 1e-4));
    CHECK(close(slope, -400 * std::pow(0.99, 199), 1e-4));
  }
  SECTION("captures") {
#include "derivatives/functions_with_captures"
    CHECK_THAT(grad(scaled)(ones(1)), Holds({6}));
  }
  SECTION("a tensor that changes") {
#include "derivatives/tensors_that_change"
    CHECK_THAT(w.grad(), Holds({3, 0, 0}));
  }
}

TEST_CASE("fixed.md", "[manual]") {
  SECTION("values") {
#include "fixed/top"
    CHECK_THAT(m[1], Holds({1, 7, -3}));
    CHECK(close(length, std::hypot(2, 6, 13), 1e-6));
  }
  SECTION("Dual") {
#include "fixed/dual"
  }
  SECTION("derivatives and vmap") {
    // The slope in the deformation F is F - inv(F)^T, and here F is twice the identity.
    const Fixed<float, 3, 3> inverse_rest_shape{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    const Fixed<float, 4, 3> tetrahedron{{0, 0, 0}, {2, 0, 0}, {0, 2, 0}, {0, 0, 2}};
    const Tensor mesh = repeat(tetrahedron, {5, 1, 1});
    const Numbers expected{-1.5, -1.5, -1.5, 1.5, 0, 0, 0, 1.5, 0, 0, 0, 1.5};
#include "fixed/derivatives"
#include "fixed/vmap"
    CHECK_THAT(slope, Holds(expected).within(1e-6));
    CHECK_THAT(energies, Holds({5}, Numbers(5, 6 - std::log(8))).within(1e-6));
    CHECK_THAT(slopes[4], Holds({4, 3}, expected).within(1e-6));
  }
}

TEST_CASE("operations.md", "[manual]") {
#include "operations/top"
#include "operations/pointwise"
#include "operations/reductions"
#include "operations/shape"
#include "operations/indexing"
  CHECK_THAT(means, Holds({3, 5}));
}

TEST_CASE("random.md", "[manual]") {
#include "random/top"
  CHECK((default_generator().initial_seed() == 7 && own.offset() > 0));
  CHECK((std::ranges::min(dice) == 1 && std::ranges::max(dice) == 6));
}

TEST_CASE("linalg.md", "[manual]") {
  manual_seed(0);
#include "linalg/top"
  CHECK_THAT(matmul(u * unsqueeze(s, 1), vh), Holds(a.shape(), numbers_of(a)).within(1e-4));
  CHECK_THAT(matmul(slope, gram)[7], Holds({1, 0, 0, 0, 1, 0, 0, 0, 1}).within(1e-3));
#include "linalg/solvers_and_decompositions"
#include "linalg/bad_matrices"
}

TEST_CASE_METHOD(InTemporaryFolder, "nn.md", "[manual]") {
  save_safetensors("model.safetensors",
                   {{"conv.weight", ones({1, 1, 3, 3})}, {"head.weight", zeros({2, 1})}});
  const Tensor images = ones({1, 1, 4, 4});
  const Tensor labels = at({1});
#include "nn/top"
  CHECK(close(loss.item(), std::log(2), 1e-6));
  CHECK_THAT(head.grad(), Holds({4.5, -4.5}).within(1e-6));
}

TEST_CASE("signal.md", "[manual]") {
  const Tensor audio = Dice(1).reals<float>({1024}), guess = audio;
#include "signal/top"
  CHECK(spectrum.shape() == Shape{257, 9});
  CHECK_THAT(slope, Holds(Numbers(1024, 0)));
}

TEST_CASE_METHOD(InTemporaryFolder, "files.md", "[manual]") {
  const Tensor x = tensor({1, 2}), w = tensor({-1, 3});
#include "files/top"
#include "files/npz"
#include "files/safetensors"
  const auto read = [](const char* path) {
    const std::string text = bytes_of(path);
    const auto bytes = std::as_bytes(std::span(text));
    return std::vector(bytes.begin(), bytes.end());
  };
  std::vector<std::byte> npy_bytes = read("x.npy"), model_bytes = read("model.safetensors");
#include "files/bytes_in_memory"
  CHECK_THAT(heights, Holds({1, 2}));
  CHECK_THAT(model.load("weight"), Holds({-1, 3}));
  CHECK_THAT(large, Holds({0, 1}));
  CHECK_THAT(y, Holds({1, 2}));
  CHECK_THAT(weight, Holds({-1, 3}));
  CHECK_THAT(mask, Holds({0, 1}));
  CHECK(file.metadata().at("epoch") == "12");
}

TEST_CASE("embedding.md", "[manual]") {
  SECTION("threads") {
    struct {
      static int size() { return 2; }
      static void parallel_for(Int count, const std::function<void(Int)>& task) {
        for (Int i = 0; i < count; ++i) task(i);
      }
    } jobs;
#include "embedding/threads"
    CHECK(get_num_threads() == 1);
  }
  SECTION("an arena") {
#include "embedding/memory"
    CHECK_THAT(state, Holds(Numbers(100, 0.875)));
  }
}

TEST_CASE("interop.md", "[manual]") {
  SECTION("span") {
#include "interop/top"
    CHECK_THAT(x, Holds({7, 2, 3}));
  }
  SECTION("Eigen") {
    manual_seed(0);
    const double expected = det(Fixed<float, 3, 3>(randn({3, 3})));
    manual_seed(0);
#include "interop/eigen"
    CHECK(borrow(m.leftCols(3)).shape() == Shape{4, 3});
    CHECK(borrow(m.leftCols(3)).strides() == Strides{1, 4});
    CHECK(m.leftCols(3).cwiseAbs().maxCoeff() <= std::tanh(1.0F));
    CHECK(close(determinant, expected, 1e-5));
    CHECK(close(std::hypot(x(0, 0), x(0, 1), x(0, 2)), 1, 1e-6));
  }
  SECTION("Dual") {
    // The solution is (1, 2), and its derivative (2, -1.5).
#include "interop/dual_as_a_scalar"
    CHECK(close(length.tangent[0], -1 / std::sqrt(5), 1e-12));
  }
  SECTION("DLPack") {
    DLManagedTensor* managed = to_dlpack(tensor({1, 2}));
#include "interop/dlpack"
    CHECK_THAT(from_dlpack<float>(out), Holds({2, 4}));
    CHECK(from_dlpack<float>(versioned).data() == x.data());
  }
}

TEST_CASE("porting.md", "[manual]") {
#include "porting/top"
  CHECK_THAT(y, Holds({2, 1}, {12, 24}));
}

TEST_CASE("accuracy.md", "[manual]") {
#include "accuracy/top"
  CHECK_THAT(powers, Holds({0x1p-140, 1, 0x1p100}));
}

// clang-format off
#include "architecture/adding_a_pointwise_operation"
#include "architecture/adding_any_other_operation"
// clang-format on

TEST_CASE("architecture.md", "[manual]") {
  CHECK(cube(Dual<double>::variable(2, 0)).tangent[0] == 12);
  const Tensor x = tensor<float>({1, 2, 3});
  CHECK_THAT(cube(x), Holds({1, 8, 27}));
  CHECK_THAT(running_energy(x), Holds({1, 5, 14}));
  const auto total = [](auto v) { return sum(running_energy(v)); };
  CHECK_THAT(grad(total)(x), Holds({6, 8, 6}));
  CHECK_THAT(jvp(total, x, x).tangent, Holds({40}));

  const Table table("arithmetic");
#include "architecture/testing_an_operation"
}
