// The files in data/ were written by NumPy: see make_data.py.
#include <filesystem>
#include <fstream>
#include <locale>

#include "io/folder.hpp"
#include "support.hpp"

#if __has_include(<sys/resource.h>)
#include <sys/resource.h>

#include <csignal>
#endif

using namespace test;
namespace fs = std::filesystem;

namespace {

fs::path reference(const std::string& name) {
  return fs::path(WEFT_TEST_DIR "/io/data") / (name + ".npy");
}

/// The same dictionary and elements. NumPy pads the header further, to leave room for appending.
std::string unpadded(std::string bytes) {
  const std::size_t end = bytes.find('}');
  return bytes.erase(end, bytes.find('\n', end) - end).erase(8, 2);
}

struct Folder : TemporaryFolder {
  Folder() : TemporaryFolder("x.npy") {}

  const fs::path& with_header(const std::string& dictionary,
                              const std::string& elements = "") const {
    return holding(std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(dictionary.size()) + '\0' +
                   dictionary + elements);
  }
};

}  // namespace

TEST_CASE("every element type loads, in either byte order", "[io.npy]") {
  for (const std::string code :
       {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}) {
    const Numbers expected{0, 1, 2, 3, 100, code[0] == 'u' ? 200.0 : -2.0};
    CAPTURE(code);
    CHECK_THAT(load_npy<double>(reference(code)), Holds({2, 3}, expected));
    if (code[1] != '1')
      CHECK_THAT(load_npy<float>(reference(code + "_big")), Holds({2, 3}, expected));
  }
  CHECK_THAT(load_npy<bool>(reference("b1")), Holds({0, 1, 1, 1, 1, 1}));
  CHECK_THAT(load_npy<std::int8_t>(reference("u8")), Holds({0, 1, 2, 3, 100, -56}));
  CHECK_THAT(load_npy(reference("halves")), Holds({0x1p-24, 65504, -0.5, inf, not_a_number}));
}

TEST_CASE("complex numbers load, in either byte order", "[io.npy]") {
  for (const char* name : {"c8", "c8_big", "c16", "c16_big"}) {
    CAPTURE(name);
    const Tensor narrow = load_npy<std::complex<float>>(reference(name));
    const Tensor wide = load_npy<std::complex<double>>(reference(name));
    CHECK(std::vector(narrow.begin(), narrow.end()) ==
          std::vector<std::complex<float>>{{1, 2}, {-0.5, 100}, {0, -3}});
    CHECK(std::vector(wide.begin(), wide.end()) ==
          std::vector<std::complex<double>>{{1, 2}, {-0.5, 100}, {0, -3}});
  }
  CHECK(load_npy<std::complex<float>>(reference("i2_big"))(1, 2) == std::complex<float>(-2, 0));
}

TEST_CASE("reals of 16 bits load as they are, or by conversion", "[io.npy]") {
  CHECK_THAT(load_npy<half>(reference("halves")), Holds({0x1p-24, 65504, -0.5, inf, not_a_number}));
  CHECK_THAT(load_npy<bfloat16>(reference("halves")),
             Holds({0x1p-24, 65536, -0.5, inf, not_a_number}));
  for (const char* name : {"f2_big", "f4", "f8_big", "i1"}) {
    CHECK_THAT(load_npy<half>(reference(name)), Holds({2, 3}, {0, 1, 2, 3, 100, -2}));
    CHECK_THAT(load_npy<bfloat16>(reference(name)), Holds({2, 3}, {0, 1, 2, 3, 100, -2}));
  }
}

TEST_CASE("every order, version and rank loads", "[io.npy]") {
  for (const char* name : {"fortran", "version2", "version3"}) {
    const Tensor x = load_npy(reference(name));
    CHECK_THAT(x, Holds({2, 3, 4}, numbers_of(iota(24))));
    CHECK(x.is_contiguous());
  }
  CHECK_THAT(load_npy(reference("scalar")), Holds({}, {2.5}));
  CHECK(load_npy(reference("empty")).shape() == Shape{0, 3});
}

TEST_CASE("headers from other writers load", "[io.npy]") {
  const Folder folder;
  const auto& file =
      folder.with_header(R"({"shape":(2L, ),"fortran_order":False,"descr":"b1"})", "\x01\x07");
  CHECK_THAT(load_npy<bool>(file) + 0, Holds({1, 1}));
}

TEST_CASE("what cannot be loaded gets an error that says why", "[io.npy]") {
  const Folder folder;
  CHECK_FAILS("holds float32, which would lose values as integers", load_npy<int>(reference("f4")));
  CHECK_FAILS("holds uint8", load_npy<bool>(reference("u1")));
  CHECK_FAILS("object array", load_npy(reference("object")));
  CHECK_FAILS("holds complex64, which would lose values as real numbers",
              load_npy(reference("c8")));
  CHECK_FAILS("'<U3'", load_npy(reference("text")));
  CHECK_FAILS("structured", load_npy(reference("structured")));
  CHECK_FAILS("x.npy: cannot open", load_npy(folder.file));
  CHECK_FAILS("cannot open", load_npy(folder.path));
  CHECK_FAILS("empty", load_npy(folder.holding("")));
  CHECK_FAILS("element type '<'",
              load_npy(folder.with_header("{'descr':'<','fortran_order':False,'shape':()}", "ab")));
  CHECK_FAILS("not a .npy file", load_npy(folder.holding("1,2,3\n4,5,6\n")));
  CHECK_FAILS(".npz", load_npy(folder.holding("PK\x03\x04...")));
  CHECK_FAILS("version 4.0", load_npy(folder.holding(std::string("\x93NUMPY\x04\0", 8))));
  CHECK_FAILS("malformed", load_npy(folder.with_header("{'descr': '<f4', 'shape': ()}")));
  CHECK_FAILS(
      "malformed",
      load_npy(folder.with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}")));
}

TEST_CASE("a file that is cut short, or promises too much, is refused before any allocation",
          "[io.npy]") {
  const Folder folder;
  const std::string whole = bytes_of(reference("version2"));
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  for (std::size_t size = 1; size < whole.size(); ++size) {
    CHECK_FAILS("truncated", load_npy(folder.holding(whole.substr(0, size))));
  }
  for (const std::string shape : {"(1000000000,)", "(4294967296, 4294967296)"}) {
    CHECK_FAILS("promises shape",
                load_npy(folder.with_header(
                    "{'descr':'<f4','fortran_order':False,'shape':" + shape + "}")));
  }
  CHECK_FAILS("truncated",
              load_npy(folder.holding(std::string("\x93NUMPY\x02\0\xFF\xFF\xFF\xFF", 12))));
  CHECK(peak_memory_allocated() == before);
}

TEST_CASE("saving writes what NumPy writes", "[io.npy]") {
  const Folder folder;
  const auto same_as = [&](const char* name, const auto& x) {
    save_npy(folder.file, x);
    const std::string bytes = bytes_of(folder.file);
    return bytes.find('\n') % 64 == 63 && unpadded(bytes) == unpadded(bytes_of(reference(name)));
  };
  const Tensor values = t(tensor<std::int16_t>({{0, 3}, {1, 100}, {2, -2}}));
  CHECK(same_as("i2", values));
  CHECK(same_as("f4", values * 1.0));
  CHECK(same_as("f2", cast<half>(values)));
  const Tensor z = tensor(std::vector<std::complex<double>>{{1, 2}, {-0.5, 100}, {0, -3}});
  CHECK(same_as("c16", z));
  CHECK(same_as("c8", cast<std::complex<float>>(z)));
  CHECK(same_as("b1", values != 0));
  CHECK(same_as("scalar", tensor<double>(2.5)));
  CHECK(same_as("empty", zeros({0, 3})));
  save_npy(folder.file, iota<double>(5000));
  CHECK_THAT(load_npy<float>(folder.file), Holds({5000}, numbers_of(iota(5000))));
}

TEST_CASE("the locale does not reach the file", "[io.npy]") {
  struct Grouping : std::numpunct<char> {
    std::string do_grouping() const override { return "\3"; }
  };
  const Folder folder;
  const std::locale previous = std::locale::global({std::locale(), new Grouping});
  save_npy(folder.file, zeros<bool>({2621, 401}));
  const Shape shape = load_npy<bool>(folder.file).shape();
  std::locale::global(previous);
  CHECK(shape == Shape{2621, 401});
}

TEST_CASE("a save that cannot start says why", "[io.npy]") {
  const Folder folder;
  CHECK_FAILS("cannot write", save_npy(folder.path / "missing" / "x.npy", ones(1)));
  CHECK_FAILS("directory", save_npy(folder.path, ones(1)));
}

#if __has_include(<sys/resource.h>)
TEST_CASE("a save that fails halfway leaves the old file, and nothing else", "[io.npy]") {
  const Folder folder;
  save_npy(folder.file, iota(3));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string message = failure_of([&] { save_npy(folder.file, zeros(100000)); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK_THAT(message, Catch::Matchers::ContainsSubstring("cannot write"));
  CHECK_THAT(load_npy(folder.file), Holds({0, 1, 2}));
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 1);
}

TEST_CASE("a save follows a link and keeps the permissions", "[io.npy]") {
  const Folder folder;
  constexpr fs::perms mine = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.holding("old"), mine);
  fs::create_symlink("x.npy", folder.path / "link.npy");
  save_npy(folder.path / "link.npy", ones(1));
  CHECK_THAT(load_npy(folder.file), Holds({1}));
  CHECK(fs::status(folder.file).permissions() == mine);
}
#endif
