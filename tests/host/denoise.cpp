// The example, run as its users run it.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <weft/npy.hpp>

using namespace weft;

namespace {

bool denoise(const Tensor<double>& input) {
  std::filesystem::remove("out.npy");
  std::filesystem::remove("out.png");
  save_npy("in.npy", input);
  return std::system("\"" DENOISE "\" in.npy out.npy") == 0;
}

}  // namespace

TEST_CASE("denoise removes most of the noise, on any scale") {
  for (const double scale : {1e-30, 255.0}) {
    Tensor clean = full<double>({60, 90}, 1000 * scale);
    clean[{Slice(15, 45), Slice(20, none)}] += scale;
    const Tensor noisy = clone(clean);
    std::mt19937 random(1);
    std::normal_distribution noise(0.0, 0.1 * scale);
    for (double& pixel : noisy) pixel += noise(random);

    REQUIRE(denoise(noisy));
    CHECK(std::sqrt(mean(square(load_npy<double>("out.npy") - clean)).item()) < 0.04 * scale);
    CHECK(std::filesystem::file_size("out.png") > std::uintmax_t{2} * 60 * 90);
  }
}

TEST_CASE("denoise leaves flat and tiny arrays as they are") {
  for (const Shape& shape : {Shape{1, 1}, Shape{1, 9}, Shape{5, 4}}) {
    REQUIRE(denoise(full<double>(shape, 3)));
    CHECK(max(abs(load_npy<double>("out.npy") - 3)).item() == 0);
  }
}

TEST_CASE("denoise refuses what is no image, and writes nothing") {
  for (const Tensor<double>& input :
       {ones<double>(4), ones<double>({0, 4}), full<double>({4, 4}, NAN)}) {
    CHECK_FALSE(denoise(input));
    CHECK_FALSE(std::filesystem::exists("out.npy"));
  }
}
