// The files in safetensors/ were written by Python's package: see make_safetensors.py.
#include <array>
#include <map>
#include <span>
#include <thread>
#include <weft/safetensors.hpp>

#include "io/folder.hpp"
#include "support.hpp"

using namespace test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

using Notes = std::map<std::string, std::string>;
using Names = std::vector<std::string>;

const std::string awkward = "a \"b\" \\ \n\t\0\x1f \xC3\xA9\xE4\xB8\x96\xF0\x9F\x98\x80"s;

fs::path reference(const std::string& name) {
  return fs::path(WEFT_TEST_DIR "/io/safetensors") / (name + ".safetensors");
}

struct Folder : TemporaryFolder {
  Folder() : TemporaryFolder("x.safetensors") {}

  Safetensors open(const std::string& header, const std::string& elements = "") const {
    std::string length(8, '\0');
    for (std::size_t i = 0; i < 8; ++i) length[i] = static_cast<char>(header.size() >> (8 * i));
    return Safetensors(holding(length + header + elements));
  }
};

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets,
                  const std::string& dtype = "U8") {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" +
         offsets + "}";
}

std::string object(const std::string& first, const std::string& second = "") {
  return "{" + first + (second.empty() ? "" : ",") + second + "}";
}

}  // namespace

TEST_CASE("every element type of a safetensors file loads", "[io.safetensors]") {
  const Safetensors file(reference("types"));
  for (const std::string code :
       {"I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"}) {
    CAPTURE(code);
    CHECK(file.dtype(code) == code);
    CHECK(file.shape(code) == Shape{2, 3});
    CHECK_THAT(file.load(code), Holds({2, 3}, {0, 1, 2, 3, 100, code[0] == 'U' ? 200.0 : -2.0}));
  }
  CHECK_THAT(file.load<bool>("BOOL"), Holds({0, 1, 1, 1, 1, 1}));
  CHECK_THAT(file.load<bfloat16>("BF16"), Holds({0, 1, 2, 3, 100, -2}));
  CHECK(file.load<std::complex<float>>("C64")(1) == std::complex<float>(-0.5, 100));
  CHECK(file.metadata().empty());
  CHECK_FAILS("\"F16\" holds float16, which would lose values as bool", file.load<bool>("F16"));
  CHECK_FAILS("holds complex64", file.load("C64"));
}

TEST_CASE("any rank and any text loads", "[io.safetensors]") {
  const Safetensors file(reference("unusual"));
  CHECK(file.names() == Names{awkward, "eight", "empty", "scalar"});
  CHECK(file.metadata() == Notes{{awkward, awkward}});
  CHECK((file.contains("eight") && !file.contains("__metadata__")));
  CHECK_THAT(file.load("scalar"), Holds({}, {2.5}));
  CHECK(file.load("empty").shape() == Shape{0, 3});
  CHECK_THAT(file.load(awkward), Holds({1}, {7}));
  CHECK(file.dtype("eight") == "F8_E4M3");
  CHECK_THAT(file.load("eight"), Holds({1, 1, 1}));
}

TEST_CASE("a type that Weft lacks is an error only when it is loaded", "[io.safetensors]") {
  const Folder folder;
  const Safetensors file =
      folder.open(object(entry("x", "[1]", "[0,1]", "F8_E8M0"), entry("y", "[]", "[1,2]")), "ab");
  CHECK_THAT(file.load("y"), Holds({98}));
  CHECK_FAILS("holds \"F8_E8M0\", an element type that Weft lacks", file.load("x"));
}

TEST_CASE("every float of 8 bits has the value that PyTorch gives it", "[io.safetensors]") {
  const Safetensors file(reference("eight"));
  for (const std::string code : {"E4M3", "E5M2"}) {
    CAPTURE(code);
    const Holds widened({256}, numbers_of(file.load(code + " widened")));
    CHECK_THAT(file.load(code), widened);
    CHECK_THAT(file.load<half>(code), widened);
    CHECK_THAT(file.load<bfloat16>(code), widened);
    CHECK(std::signbit(file.load(code)(128)));
    CHECK_FAILS("would lose values as integers", file.load<std::uint8_t>(code));
  }
  CHECK_FAILS("takes 1 bytes", Folder().open(object(entry("x", "[]", "[0,2]", "F8_E4M3")), "ab"));
}

TEST_CASE("a tensor's integer that the asked-for type cannot hold is an error",
          "[io.safetensors]") {
  const Safetensors file(reference("types"));
  CHECK_FAILS("tensor \"U8\" holds the value 200, which is out of the range of int8",
              file.load<std::int8_t>("U8"));
  CHECK_FAILS("the value -2,", file.load<unsigned>("I32"));
  CHECK_THAT(file.load<std::int8_t>("I64"), Holds({0, 1, 2, 3, 100, -2}));
}

TEST_CASE("a tied weight loads by either name, and is listed once", "[io.safetensors]") {
  const Safetensors file(reference("tied"));
  CHECK(file.names() == Names{"embed.weight"});
  for (const char* name : {"embed.weight", "head.weight"}) {
    CHECK((file.contains(name) && file.dtype(name) == "F32" && file.shape(name) == Shape{3, 2}));
    CHECK_THAT(file.load(name), Holds({3, 2}, {0, 1, 2, 3, 4, 5}));
  }

  // A note never hides a tensor, and one that names no tensor is only a note.
  const Folder folder;
  save_safetensors(folder.file, {{"a", ones(1)}, {"b", zeros(1)}},
                   {{"a", "b"}, {"c", "d"}, {"d", "c"}});
  CHECK_THAT(Safetensors(folder.file).load("a"), Holds({1}));
  CHECK_FAILS("no tensor \"c\"", Safetensors(folder.file).load("c"));
}

TEST_CASE("a safetensors file in memory is borrowed only through a span", "[io.safetensors]") {
  const std::string text = bytes_of(reference("tied"));
  std::vector<unsigned char> bytes(text.begin(), text.end());
  const Safetensors borrowing(std::as_bytes(std::span(bytes)));
  const Safetensors copying(bytes);
  const Safetensors owning{std::vector(bytes)};
  std::fill(bytes.end() - 4, bytes.end(), 0);
  CHECK(borrowing.load("head.weight")(2, 1) == 0);
  CHECK(copying.load("head.weight")(2, 1) == 5);
  CHECK(owning.load("head.weight")(2, 1) == 5);
  bytes.pop_back();
  CHECK_FAILS("may be truncated", Safetensors(bytes));
}

TEST_CASE("safetensors headers from other writers load", "[io.safetensors]") {
  const Folder folder;
  for (const char* padding : {"", " ", "  \n"}) {
    const std::string header = object(entry("x", "[1]", "[0,4]", "F32")) + padding;
    CHECK_THAT(folder.open(header, "\0\0\xC0\x3F"s).load("x"), Holds({1.5}));
  }
  const Safetensors file = folder.open(
      R"({"__metadata__":null,"\u00e9":{"data_offsets":[0,2],"more":{"shape":[1.5,{}]},)"
      R"("shape":[2],"dtype":"BOOL"}})",
      "\x07\0"s);
  CHECK(*reinterpret_cast<const char*>(file.load<bool>("\xC3\xA9").data()) == 1);
  CHECK(folder.open("{}").names().empty());
}

TEST_CASE("a missing name gets the names that are there", "[io.safetensors]") {
  const Folder folder;
  CHECK_FAILS("no tensor \"w\"; the file holds no tensors", folder.open("{}").shape("w"));
  CHECK_FAILS(R"(\n\t\u0000)", Safetensors(reference("unusual")).dtype("w"));
  std::map<std::string, Tensor<float>> many;
  for (int i = 100; i < 600; ++i) many["layer" + std::to_string(i)] = ones(1);
  save_safetensors(folder.file, many);
  const Safetensors file(folder.file);
  CHECK_FAILS("\"layer300\", \"layer301\"", file.load("layer300.w"));
  CHECK_FAILS("\"layer107\" and 492 more", file.load("a"));
  CHECK_FAILS("\"layer599\" and 492 more", file.load("z"));
  CHECK(failure_of([&] { file.load(std::string(10000, 'x')); }).size() <
        400 + folder.file.string().size());
}

TEST_CASE("a file that is no safetensors file says so", "[io.safetensors]") {
  const Folder folder;
  CHECK_FAILS("x.safetensors: cannot open", Safetensors(folder.file));
  CHECK_FAILS("empty", Safetensors(folder.holding("")));
  CHECK_FAILS("zip archive", Safetensors(folder.holding("PK\x03\x04........")));
  CHECK_FAILS("Git LFS", Safetensors(folder.holding("version https")));
  CHECK_FAILS("18446744073709551615 bytes is over the limit of 100000000",
              Safetensors(folder.holding(std::string(16, '\xFF'))));
  const std::string whole = bytes_of(reference("unusual"));
  for (std::size_t size = 1; size < whole.size(); ++size)
    CHECK_FAILS("truncated", Safetensors(folder.holding(whole.substr(0, size))));
}

TEST_CASE("a faulty safetensors header is refused when it is opened", "[io.safetensors]") {
  const Folder folder;
  const std::string x = entry("x", "[2]", "[0,2]");
  const std::pair<std::string, std::string> faults[] = {
      {"not valid JSON", ""},
      {"not valid JSON", "{" + x},
      {"not valid JSON", object(x) + "\0!"s},
      {"not valid JSON", object(entry("\xFF", "[2]", "[0,2]"))},
      {"not a JSON object", "[]"},
      {"more than 16 levels", R"({"x":{"more":)" + std::string(100000, '[')},
      {"\"x\" appears twice", object(x, entry("\\u0078", "[0]", "[2,2]"))},
      {"\"__metadata__\" appears twice", R"({"__metadata__":{},"__metadata__":{}})"},
      {"key \"a\" appears twice", R"({"__metadata__":{"a":"1","a":"2"}})"},
      {"not an object of strings", R"({"__metadata__":{"a":1}})"},
      {"not an object of strings", R"({"__metadata__":{"a":{}}})"},
      {"has shape twice", R"({"x":{"shape":[],"shape":[]}})"},
      {"needs an object with", R"({"x":3})"},
      {"needs an object with", object(x, R"("y":{"dtype":"U8","shape":[0]})")},
      {"a string as its dtype", R"({"x":{"dtype":["U8"]}})"},
      {"as its shape", object(entry("x", "2", "[0,2]"))},
      {"as its shape", object(entry("x", "[-2]", "[0,2]"))},
      {"as its shape", object(entry("x", "[2.0]", "[0,2]"))},
      {"as its shape", object(entry("x", "[[2]]", "[0,2]"))},
      {"as its shape", object(entry("x", "[9223372036854775808]", "[0,2]"))},
      {"16 dimensions", object(entry("x", "[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,2]", "[0,2]"))},
      {"too many elements", object(x, entry("y", "[4294967296,4294967296]", "[2,2]"))},
      {"too many elements", object(x, entry("y", "[0,4611686018427387904]", "[2,2]"))},
      {"as its data_offsets", object(entry("x", "[2]", "[0,1,2]"))},
      {"run backwards", object(entry("x", "[2]", "[2,0]"))},
      {"only 2 bytes follow", object(entry("x", "[1000000000]", "[0,1000000000]"))},
      {"only 2 bytes follow", object(entry("x", "[3]", "[0,3]", "F8_E5M2"))},
      {"takes 8 bytes, but its offsets [0, 2] span 2", object(entry("x", "[2]", "[0,2]", "F32"))},
      {"\"x\" and \"y\" overlap", object(x, entry("y", "[1]", "[1,2]"))},
      {"[0, 1] belong to no tensor", object(entry("x", "[1]", "[1,2]"))},
      {"[1, 2] belong to no tensor", object(entry("x", "[1]", "[0,1]"))},
  };
  for (const auto& fault : faults) {
    CAPTURE(fault.second.substr(0, 100));
    CHECK_FAILS(fault.first, folder.open(fault.second, "ab"));
  }
}

TEST_CASE("saving writes the elements that Python writes", "[io.safetensors]") {
  const Folder folder;
  const Safetensors theirs(reference("types"));
  // Python puts the types in this order too.
  save_safetensors(folder.file, {{"U64", theirs.load<std::uint64_t>("U64")},
                                 {"I64", theirs.load<long long>("I64")},
                                 {"F64", theirs.load<double>("F64")},
                                 {"C64", theirs.load<std::complex<float>>("C64")},
                                 {"F32", theirs.load("F32")},
                                 {"U32", theirs.load<std::uint32_t>("U32")},
                                 {"I32", theirs.load<std::int32_t>("I32")},
                                 {"BF16", theirs.load<bfloat16>("BF16")},
                                 {"F16", theirs.load<half>("F16")},
                                 {"U16", theirs.load<std::uint16_t>("U16")},
                                 {"I16", theirs.load<std::int16_t>("I16")},
                                 {"I8", theirs.load<std::int8_t>("I8")},
                                 {"U8", theirs.load<std::uint8_t>("U8")},
                                 {"BOOL", theirs.load<bool>("BOOL")}});
  const auto parts = [](const fs::path& path) {
    const std::string bytes = bytes_of(path);
    const std::size_t length = detail::little_endian(bytes.substr(0, 8));
    return std::pair(nlohmann::json::parse(bytes.substr(8, length)), bytes.substr(8 + length));
  };
  CHECK((parts(folder.file) == parts(reference("types"))));
}

TEST_CASE("any operand is saved, at an aligned offset", "[io.safetensors]") {
  const Folder folder;
  const Tensor x = iota({2, 3});
  const Var<float> w(x);
  const std::array<double, 1> borrowed{0.1};
  save_safetensors(folder.file,
                   {{"mask", x[0] > 0},
                    {"view", borrow(borrowed)},
                    {"transposed", t(x)},
                    {"var", w},
                    {"tracked", w * 2},
                    {"fixed", Fixed<int, 2>{4, 5}},
                    {"none", zeros({0, 2})},
                    {awkward, sum(x)}},
                   {{awkward, awkward}, {"dtype", ""}});
  const Safetensors file(folder.file);
  CHECK(file.metadata() == Notes{{awkward, awkward}, {"dtype", ""}});
  CHECK_THAT(file.load<bool>("mask"), Holds({3}, {0, 1, 1}));
  CHECK_THAT(file.load<double>("view"), Holds({1}, {0.1}));
  CHECK_THAT(file.load("transposed"), Holds({3, 2}, {0, 3, 1, 4, 2, 5}));
  CHECK_THAT(file.load("var"), Holds({2, 3}, {0, 1, 2, 3, 4, 5}));
  CHECK_THAT(file.load("tracked"), Holds({0, 2, 4, 6, 8, 10}));
  CHECK_THAT(file.load<int>("fixed"), Holds({2}, {4, 5}));
  CHECK_THAT(file.load(awkward), Holds({}, {15}));
  CHECK(file.shape("none") == Shape{0, 2});
  CHECK(bytes_of(folder.file).find(std::string(reinterpret_cast<const char*>(borrowed.data()), 8)) %
            8 ==
        0);

  save_safetensors(folder.file, {{"one", x}}, {{"key", "value"}});
  CHECK(Safetensors(folder.file).metadata() == Notes{{"key", "value"}});
  save_safetensors(folder.file, std::vector{std::pair("w", w)}, file.metadata());
  CHECK(Safetensors(folder.file).names() == Names{"w"});
  save_safetensors(folder.file, {});
  CHECK(Safetensors(folder.file).names().empty());
}

TEST_CASE("what cannot be saved leaves the old file, and nothing else", "[io.safetensors]") {
  const Folder folder;
  const fs::path& path = folder.holding("old");
  Tensor x = ones(2);
  CHECK_FAILS("\"x\" appears twice", save_safetensors(path, {{"x", x}, {"x", x > 0}}));
  CHECK_FAILS("reserved", save_safetensors(path, {{"__metadata__", x}}));
  CHECK_FAILS("key \"a\" appears twice", save_safetensors(path, {}, {{"a", "1"}, {"a", "2"}}));
  for (const char* text : {"\xFF", "a\xC3", "\xC0\x80", "\xED\xA0\x80"}) {
    CHECK_FAILS("not valid UTF-8", save_safetensors(path, {{text, x}}));
    CHECK_FAILS("not valid UTF-8", save_safetensors(path, {}, {{text, ""}}));
    CHECK_FAILS("not valid UTF-8", save_safetensors(path, {}, {{"a", text}}));
  }
  const auto stale = x > 0;
  x.zero_();
  CHECK_FAILS("eval()", save_safetensors(path, {{"x", stale}}));
  CHECK_FAILS("zero", save_safetensors(path, {{"x", x}, {"y", ones<int>(1) % zeros<int>(1)}}));
  CHECK(bytes_of(path) == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 1);
}

TEST_CASE("an open file reads one tensor at a time, on any thread", "[io.safetensors]") {
  const Folder folder;
  save_safetensors(folder.file, {{"a", iota(5)}, {"b", iota(100000)}});
  const Safetensors file(folder.file);
  reset_peak_memory_stats();
  CHECK(file.load("a")(4) == 4);
  CHECK(peak_memory_allocated() - current_memory_allocated() < 2000);

  std::array<int, 2> right{};
  const auto read = [&](std::size_t which, const char* name, double last) {
    for (int i = 0; i < 20; ++i) right[which] += file.load<double>(name)(-1) == last ? 1 : 0;
  };
  std::thread other(read, 0, "a", 4);
  read(1, "b", 99999);
  other.join();
  CHECK(right == std::array{20, 20});

  fs::resize_file(folder.file, 1000);
  CHECK_FAILS("truncated after it was opened", file.load("b"));
  CHECK(file.load("a")(4) == 4);
}
