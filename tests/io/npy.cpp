// The files in data/ were written by NumPy: see make_data.py.
#include <filesystem>
#include <fstream>
#include <locale>
#include <span>

#include "io/folder.hpp"
#include "io/full_disk.hpp"
#include "support.hpp"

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

std::string npy_file(const std::string& dictionary, const std::string& elements) {
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(dictionary.size()) + '\0' +
         dictionary + elements;
}

struct Folder : TemporaryFolder {
  Folder() : TemporaryFolder("x.npy") {}

  const fs::path& with_header(const std::string& dictionary,
                              const std::string& elements = "") const {
    return holding(npy_file(dictionary, elements));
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
  CHECK_THAT(load_npy<std::uint8_t>(reference("u8")), Holds({0, 1, 2, 3, 100, 200}));
  CHECK_THAT(load_npy(reference("halves")), Holds({0x1p-24, 65504, -0.5, inf, not_a_number}));
}

TEST_CASE("an integer that the asked-for type cannot hold is an error", "[io.npy]") {
  CHECK_FAILS("the value 3000000000, which is out of the range of int32; load it as int64",
              load_npy<int>(reference("wide")));
  CHECK_FAILS("the value -1,", load_npy<std::uint64_t>(reference("wide")));
  CHECK_FAILS("the value 200,", load_npy<std::int8_t>(reference("u1")));
  CHECK_FAILS("the value 200,", load_npy<std::int8_t>(reference("u8_big")));
  CHECK_FAILS("the value -2,", load_npy<char16_t>(reference("i2")));
  CHECK_THAT(load_npy<double>(reference("wide")), Holds({0, -1, 3e9}));

  const Folder folder;
  const Tensor x = zeros<std::uint64_t>(5000);
  x(-1) = (1ULL << 63) - 1;
  save_npy(folder.file, x);
  CHECK(load_npy<Int>(folder.file)(-1) == std::numeric_limits<Int>::max());
  x(-1) = 1ULL << 63;
  save_npy(folder.file, x);
  CHECK_FAILS("the value 9223372036854775808,", load_npy<Int>(folder.file));
}

TEST_CASE("every spelling of a type means what it means to NumPy", "[io.npy]") {
  const auto load = [](const std::string& descr) {
    const std::string header = "{'descr':'" + descr + "','fortran_order':False,'shape':()}";
    const std::string file = npy_file(header, "\xC1\xC2\xC3\xC4\xC5\xC6\xC7\xC8 bytes 16");
    return load_npy<std::complex<double>>(std::as_bytes(std::span(file))).item();
  };
  std::ifstream list(WEFT_TEST_DIR "/io/npy_spellings.txt");
  int count = 0;
  for (std::string spelling, usual; list >> spelling >> usual; ++count) {
    CAPTURE(spelling);
    CHECK(load(spelling) == load(usual));
  }
  CHECK(count > 150);
  CHECK(load("<l") == load("<i" + std::to_string(sizeof(long))));
  CHECK(load("uintp") == load("u" + std::to_string(sizeof(void*))));
  for (const char* other : {"", "g", "float128", "f3", "f40", "Float32", "f single", "M8[s]"})
    CHECK_FAILS("its element type", load(other));
}

TEST_CASE("a .npy file loads from memory", "[io.npy]") {
  const std::string text = bytes_of(reference("fortran"));
  std::vector<unsigned char> bytes(text.begin(), text.end());
  const std::span<const std::byte> span = std::as_bytes(std::span(bytes));
  CHECK_THAT(load_npy(bytes), Holds({2, 3, 4}, numbers_of(iota(24))));
  CHECK_THAT(load_npy({span.data(), span.size()}), Holds({2, 3, 4}, numbers_of(iota(24))));
  CHECK_FAILS("bytes in memory: the file is truncated", load_npy(span.first(span.size() - 1)));
  CHECK_FAILS("empty", load_npy(std::span<const std::byte>()));
  const Tensor x = load_npy(span);
  std::fill(bytes.begin(), bytes.end(), 0);
  CHECK(x(1, 2, 3) == 23);

  // Text is a path.
  const std::string path = reference("scalar").string();
  CHECK(load_npy(path).item() + load_npy(path.c_str()).item() +
            load_npy(std::string_view(path)).item() + load_npy({path}).item() ==
        10);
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
  CHECK_THAT(load_npy(folder.with_header("{u'descr':u'B','fortran_order':False,'shape':()}", "a")),
             Holds({97}));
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
  const std::string message = failure_on_a_full_disk([&] { save_npy(folder.file, zeros(100000)); });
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
