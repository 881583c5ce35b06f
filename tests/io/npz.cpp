// The archives in npz/ were written by NumPy and Python's zipfile: see make_npz.py.
#include <array>
#include <map>
#include <span>
#include <thread>
#include <weft/npz.hpp>

#include "io/folder.hpp"
#include "io/full_disk.hpp"
#include "support.hpp"

using namespace test;
namespace fs = std::filesystem;

namespace {

using NpzNames = std::vector<std::string>;

fs::path archive(const std::string& name) {
  return fs::path(WEFT_TEST_DIR "/io/npz") / (name + ".npz");
}

Npz npz_in(const std::string& bytes) { return Npz(std::as_bytes(std::span(bytes))); }

}  // namespace

TEST_CASE("what savez and savez_compressed write loads", "[io.npz]") {
  for (const char* name : {"stored", "compressed", "zip64"}) {
    CAPTURE(name);
    const Npz file(archive(name));
    CHECK(file.names() ==
          NpzNames{"empty", "fortran", "layer/\xC3\xA9", "mask", "object", "weight", "wide"});
    CHECK((file.contains("weight.npy") && !file.contains("Weight") && !file.contains("\xC3\xA9")));
    CHECK((file.shape("fortran") == Shape{2, 3} && file.dtype("fortran") == ">i2"));
    CHECK_THAT(file.load("weight"), Holds({2, 3}, {0, 1, 2, 3, 4, 5}));
    CHECK_THAT(file.load<std::int8_t>("fortran"), Holds({2, 3}, {0, 1, 2, 3, 4, 5}));
    CHECK_THAT(file.load<bool>("mask"), Holds({2}, {1, 0}));
    CHECK_THAT(file.load<Int>("wide"), Holds({}, {3e9}));
    CHECK(file.load("empty").shape() == Shape{0, 3});
    CHECK(file.load<std::complex<float>>("layer/\xC3\xA9")(0) == std::complex<float>(1, 2));
    CHECK_FAILS("\"wide.npy\": it holds the value 3000000000", file.load<int>("wide"));
    CHECK_FAILS("would lose values", file.load<int>("weight"));
    CHECK_FAILS("object array", file.load("object"));
    CHECK_FAILS("no tensor \"w\"; the file holds \"empty\"", file.shape("w"));
  }
  CHECK(Npz(archive("nothing")).names().empty());
}

TEST_CASE("a zipped folder of .npy files reads like a .npz file", "[io.npz]") {
  CHECK(Npz(archive("folder")).names() == NpzNames{"run/data/B", "run/data/a"});
  CHECK_THAT(Npz(archive("folder")).load("data/a"), Holds({1}));
  for (const char* name : {"folder", "backslashes"}) {
    const Npz file(archive(name));
    CHECK_THAT(file.load("a"), Holds({1}));
    CHECK_THAT(file.load("B"), Holds({2}));
    CHECK_THAT(file.load(file.names()[0]), Holds({2}));
  }
}

TEST_CASE("a .npz file in memory is borrowed only through a span", "[io.npz]") {
  const std::string text = bytes_of(archive("compressed"));
  std::vector<unsigned char> bytes(text.begin(), text.end());
  const Npz borrowing(std::span{bytes});
  const Npz copying(bytes);
  CHECK(borrowing.load("weight")(1, 2) == 5);
  std::fill(bytes.begin(), bytes.end(), 0);
  CHECK(copying.load("weight")(1, 2) == 5);
  CHECK_FAILS("damaged", borrowing.load("weight"));
}

TEST_CASE("a file that is no .npz file says so", "[io.npz]") {
  CHECK_FAILS("missing.npz: cannot open", Npz(archive("missing")));
  CHECK_FAILS("empty", npz_in(""));
  CHECK_FAILS("not a zip archive", npz_in("1,2,3\n"));
  CHECK_FAILS("Git LFS", npz_in("version https"));
  CHECK_FAILS("load_npy", Npz(WEFT_TEST_DIR "/io/data/f4.npy"));
  CHECK_FAILS("holds no .npy file", Npz(archive("other")));
  CHECK_FAILS("\"a\" appears twice", Npz(archive("twice")));
  CHECK_FAILS("only deflate", Npz(archive("bzip2")).load("x"));
}

TEST_CASE("a member whose stated size is a lie is refused without a large allocation", "[io.npz]") {
  reset_peak_memory_stats();
  const Int before = current_memory_allocated();
  CHECK_FAILS("inflates past the stated 136 bytes", Npz(archive("overlong")).load("x"));
  CHECK_FAILS("inflates past the stated 2000128 bytes", Npz(archive("overlong_large")).load("x"));
  CHECK_FAILS("does not yield the stated 2000128 bytes", Npz(archive("short")).load("x"));
  CHECK_FAILS("cannot hold the stated 4000000000 bytes", Npz(archive("absurd")).load("x"));
  CHECK_FAILS("2000128 bytes more than its shape needs", Npz(archive("surplus")).load("x"));
  CHECK(peak_memory_allocated() - before < 1000);
}

TEST_CASE("damage to an archive gives an error or changes nothing", "[io.npz]") {
  for (const char* name : {"stored", "zip64"}) {
    const std::string whole = bytes_of(archive(name));
    std::size_t cut_but_opened = 0;
    std::size_t wrong = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      const std::string cut = whole.substr(0, at);
      if (failure_of([&] { npz_in(cut); }).find("Npz: ") == std::string::npos) ++cut_but_opened;
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
      failure_of([&] {
        const Tensor x = npz_in(changed).load("weight");
        if (x.shape() != Shape{2, 3} || numbers_of(x) != Numbers{0, 1, 2, 3, 4, 5}) ++wrong;
      });
    }
    CHECK(cut_but_opened == 0);
    CHECK(wrong == 0);
  }
}

TEST_CASE("any operand is saved in a .npz file, stored or compressed", "[io.npz]") {
  const TemporaryFolder folder("x.npz");
  const Tensor x = iota({2, 3});
  for (const bool compress : {false, true}) {
    save_npz(folder.file,
             {{"transposed", t(x)},
              {"a/\xC3\xA9", x > 2},
              {"tracked", Var<float>(x) * 2},
              {"", zeros({0, 2})},
              {"zeros", zeros<std::int16_t>(1'000'000)}},
             {.compress = compress});
    CHECK((fs::file_size(folder.file) < 10'000) == compress);
    const Npz file(folder.file);
    CHECK_THAT(file.load("transposed"), Holds({3, 2}, {0, 3, 1, 4, 2, 5}));
    CHECK_THAT(file.load<bool>("a/\xC3\xA9"), Holds({0, 0, 0, 1, 1, 1}));
    CHECK_THAT(file.load("tracked"), Holds({0, 2, 4, 6, 8, 10}));
    CHECK(file.shape("") == Shape{0, 2});
    const Tensor flat = file.load<std::int16_t>("zeros");
    CHECK(std::count(flat.data(), flat.data() + flat.numel(), 0) == 1'000'000);
  }

  // A stored member is the bytes of a .npy file, which its own tests compare with NumPy's.
  save_npz(folder.file, std::map<std::string, Tensor<float>>{{"x", x}});
  save_npy(folder.path / "x.npy", x);
  CHECK(bytes_of(folder.file).find("x.npy" + bytes_of(folder.path / "x.npy")) == 30);
  save_npz(folder.file, {});
  CHECK(bytes_of(folder.file) == bytes_of(archive("nothing")));
}

TEST_CASE("a .npz file that cannot be saved leaves the old file, and nothing else", "[io.npz]") {
  const TemporaryFolder folder("x.npz");
  const fs::path& path = folder.holding("old");
  const Tensor x = ones(2);
  CHECK_FAILS("\"x\" appears twice", save_npz(path, {{"x", x}, {"x", x > 0}}));
  CHECK_FAILS("\"\\xff\" is not valid UTF-8", save_npz(path, {{"\xFF", x}}));
  for (const std::string& name : {std::string("/x"), std::string(1, '\0'), std::string(70000, 'x')})
    CHECK_FAILS("for a zip archive", save_npz(path, {{name, x}}));
  CHECK_FAILS("zero", save_npz(path, {{"x", x}, {"y", ones<int>(1) % zeros<int>(1)}}));
#if __has_include(<sys/resource.h>)
  CHECK_THAT(failure_on_a_full_disk([&] { save_npz(path, {{"x", zeros(100000)}}); }),
             Catch::Matchers::ContainsSubstring("cannot write: File too large"));
#endif
  CHECK(bytes_of(path) == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 1);
}

TEST_CASE("several threads load from one .npz file", "[io.npz]") {
  const TemporaryFolder folder("x.npz");
  save_npz(folder.file, {{"a", iota(5)}, {"b", iota(30000)}}, {.compress = true});
  const Npz file(folder.file);
  std::array<int, 2> right{};
  const auto read = [&](std::size_t which, const char* name, double last) {
    for (int i = 0; i < 20; ++i) right[which] += file.load<double>(name)(-1) == last ? 1 : 0;
  };
  std::thread other(read, 0, "a", 4);
  read(1, "b", 29999);
  other.join();
  CHECK(right == std::array{20, 20});

  fs::resize_file(folder.file, 1000);
  CHECK_FAILS("truncated", file.load("b"));
  CHECK(file.load("a")(4) == 4);
}
