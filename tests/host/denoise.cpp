// The example, run as its users run it.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <weft/npy.hpp>

#include "../io/folder.hpp"

using namespace weft;
using test::bytes_of;
namespace fs = std::filesystem;

namespace {

/// Each test works in an empty folder.
struct InEmptyFolder {
  InEmptyFolder() { fs::current_path(folder.path); }
  ~InEmptyFolder() { fs::current_path(before); }

  const fs::path before = fs::current_path();
  const test::TemporaryFolder folder{""};
};

bool run(const std::string& arguments) {
  return std::system(("\"" DENOISE "\" " + arguments).c_str()) == 0;
}

bool denoise(const Tensor<double>& input) {
  fs::remove("out.npy");
  fs::remove("out.png");
  save_npy("in.npy", input);
  return run("in.npy out.npy");
}

double rms(const Tensor<double>& x) { return std::sqrt(mean(square(x)).item()); }

/// The width, height and colour type in the header of a small PNG file.
Shape png_header(const fs::path& path) {
  const std::string bytes = bytes_of(path);
  REQUIRE(bytes.starts_with("\x89PNG"));
  REQUIRE(bytes.ends_with("IEND\xAE\x42\x60\x82"));
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(bytes.at(i)); };
  return {byte(18) * 256 + byte(19), byte(22) * 256 + byte(23), byte(25)};
}

/// What the files in pictures/ show under their noise.
Tensor<double> two_colours() {
  const Tensor clean = zeros<double>({24, 32, 3});
  clean[{Slice(), Slice(none, 16)}] = tensor<double>({200, 60, 100});
  clean[{Slice(), Slice(16, none)}] = tensor<double>({70, 120, 180});
  return clean;
}

}  // namespace

TEST_CASE_METHOD(InEmptyFolder, "denoise removes most of the noise, on any scale") {
  for (const double scale : {1e-30, 255.0}) {
    Tensor clean = full<double>({60, 90}, 1000 * scale);
    clean[{Slice(15, 45), Slice(20, none)}] += scale;
    const Tensor noisy = clone(clean);
    std::mt19937 random(1);
    std::normal_distribution noise(0.0, 0.1 * scale);
    for (double& pixel : noisy) pixel += noise(random);

    REQUIRE(denoise(noisy));
    CHECK(rms(load_npy<double>("out.npy") - clean) < 0.04 * scale);
    CHECK(png_header("out.png") == Shape{2 * 90 + 8, 60, 0});
  }
}

TEST_CASE_METHOD(InEmptyFolder, "denoise leaves flat and tiny arrays as they are") {
  for (const Shape& shape :
       {Shape{1, 1}, Shape{1, 9}, Shape{5, 4}, Shape{2, 2, 1}, Shape{2, 3, 2}}) {
    REQUIRE(denoise(full<double>(shape, 3)));
    CHECK(max(abs(load_npy<double>("out.npy") - 3)).item() == 0);
  }
}

TEST_CASE_METHOD(InEmptyFolder, "denoise refuses what is no image, and writes nothing") {
  for (const Tensor<double>& input :
       {ones<double>(4), ones<double>({0, 4}), ones<double>({3, 8, 8}), ones<double>({4, 4, 0}),
        full<double>({4, 4}, NAN)}) {
    CHECK_FALSE(denoise(input));
    CHECK_FALSE(fs::exists("out.npy"));
  }
  save_npy("in.npy", ones({4, 4}));
  std::ofstream("cut.png", std::ios::binary) << bytes_of(PICTURES "/alpha.png").substr(0, 999);
  for (const char* arguments : {"in.npy out.gif", "in.npy missing/out.png", "cut.png", "missing"})
    CHECK_FALSE(run(arguments));
  CHECK(std::distance(fs::directory_iterator("."), {}) == 2);
}

TEST_CASE_METHOD(InEmptyFolder, "denoise draws no picture that is too wide for its library") {
  REQUIRE(denoise(ones<double>({1, 70000})));
  CHECK_FALSE(run("in.npy out.png"));
  CHECK_FALSE(fs::exists("out.png"));
}

TEST_CASE_METHOD(InEmptyFolder, "denoise takes an array in colour") {
  const Tensor noisy = two_colours();
  std::mt19937 random(1);
  std::normal_distribution noise(0.0, 15.0);
  for (double& value : noisy) value += noise(random);
  REQUIRE(denoise(noisy));
  CHECK(rms(load_npy<double>("out.npy") - two_colours()) < 6);
  CHECK(png_header("out.png") == Shape{2 * 32 + 8, 24, 2});
}

TEST_CASE_METHOD(InEmptyFolder, "denoise overwrites no file but the output that it is given") {
  save_npy("in.npy", ones({4, 4}));
  const auto others = {"photo.png",      "photo-2.png",      "denoised.npy",
                       "denoised-2.png", "b-comparison.png", "b.PNG.draft"};
  for (const char* name : others) std::ofstream(name) << "mine";
  for (const char* name : {"photo.npy", "b.PNG"}) std::ofstream(name) << "old";
  for (const char* arguments : {"in.npy photo.npy", "in.npy", "in.npy b.PNG"})
    REQUIRE(run(arguments));

  for (const char* name : others) CHECK(bytes_of(name) == "mine");
  for (const char* name : {"photo.npy", "denoised-2.npy"}) CHECK(load_npy(name).numel() == 16);
  for (const char* name : {"photo-3.png", "denoised-2-2.png", "b-comparison-2.png"})
    CHECK(png_header(name) == Shape{16, 4, 0});
  CHECK(png_header("b.PNG") == Shape{4, 4, 0});
}

#ifdef HAS_STB
TEST_CASE_METHOD(InEmptyFolder, "denoise reads and writes PNG and JPEG") {
  fs::copy(PICTURES, ".");  // which Pillow wrote: see make_pictures.py
  fs::rename("colour.jpg", "colour");
  REQUIRE(run("colour out.npy"));
  CHECK(rms(load_npy<double>("out.npy") - two_colours()) < 6);
  REQUIRE(run("grey16.png out.npy"));
  CHECK(rms(load_npy<double>("out.npy") / 257 - select(two_colours(), 2, 0)) < 6);

  // What is written is read back by a second run, which finds little noise left.
  REQUIRE((run("colour out.JPEG") && run("out.JPEG out.npy")));
  CHECK(bytes_of("out.JPEG").starts_with("\xFF\xD8"));
  CHECK(rms(load_npy<double>("out.npy") - two_colours()) < 6);
  REQUIRE((run("alpha.png") && run("denoised.png out.npy")));
  const Tensor result = load_npy<double>("out.npy");
  CHECK(rms(slice(result, 2, 0, 3) - two_colours()) < 6);
  for (int i = 0; i < 24 * 32; i += 37) CHECK(result(i / 32, i % 32, 3) == i % 251);
}
#endif
