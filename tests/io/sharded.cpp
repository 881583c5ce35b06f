// The checkpoint in safetensors/ was written by Python's package: see make_safetensors.py.
#include <map>
#include <span>
#include <weft/safetensors.hpp>

#include "io/folder.hpp"
#include "support.hpp"

using namespace test;
namespace fs = std::filesystem;

namespace {

const fs::path originals = WEFT_TEST_DIR "/io/safetensors";
constexpr const char* index_name = "model.safetensors.index.json";
constexpr const char* first_shard = "model-00001-of-00002.safetensors";
constexpr const char* second_shard = "model-00002-of-00002.safetensors";

/// The shards, beside an index of the test's own.
struct ShardFolder : TemporaryFolder {
  ShardFolder() : TemporaryFolder("MODEL.INDEX.JSON") {
    for (const char* name : {first_shard, second_shard, "tied.safetensors"})
      fs::copy_file(originals / name, path / name);
  }

  Safetensors with_a_in(const std::string& shard) const {
    return Safetensors(holding(R"({"weight_map":{"a":")" + shard + R"("}})"));
  }
};

void check_checkpoint(const Safetensors& model) {
  CHECK(model.names() == std::vector<std::string>{"a", "b", "c"});
  CHECK((model.dtype("c") == "BF16" && model.shape("b") == Shape{1, 1}));
  CHECK_THAT(model.load("a"), Holds({2}, {1, 2}));
  CHECK_THAT(model.load<int>("b"), Holds({1, 1}, {3}));
  CHECK_THAT(model.load("c"), Holds({1}, {4}));
  CHECK(model.metadata() ==
        std::map<std::string, std::string>{{"format", "pt"}, {"total_size", "18"}});
}

}  // namespace

TEST_CASE("a sharded checkpoint reads like one file", "[io.sharded]") {
  const Safetensors model(originals / index_name);
  check_checkpoint(model);
  CHECK_FAILS("index.json: there is no tensor \"d\"", model.load("d"));
}

TEST_CASE("an index may have any name, a byte order mark and any line ends", "[io.sharded]") {
  const ShardFolder folder;
  std::string text;
  for (const char c : bytes_of(originals / index_name))
    text += c == '\n' ? "\r\n" : std::string(1, c);
  for (const char* start : {"", "\xEF\xBB\xBF", "\r\n\r\n        "})
    check_checkpoint(Safetensors(folder.holding(start + text)));
  CHECK(folder.with_a_in(std::string("./") + first_shard).contains("a"));
}

#ifndef _WIN32
TEST_CASE("a checkpoint of links loads, as in Hugging Face's cache", "[io.sharded]") {
  const TemporaryFolder cache("");
  fs::create_directory(cache.path / "blobs");
  fs::create_directory(cache.path / "snapshot");
  std::string blob = "blobs/";
  for (const char* name : {index_name, first_shard, second_shard}) {
    fs::copy_file(originals / name, cache.path / (blob += 'f'));
    fs::create_symlink("../" + blob, cache.path / "snapshot" / name);
  }
  check_checkpoint(Safetensors(cache.path / "snapshot" / index_name));
}
#endif

TEST_CASE("a tied name may be noted in the index or in a shard", "[io.sharded]") {
  const ShardFolder folder;
  const Safetensors model(folder.holding(R"({"metadata": {"third": "embed.weight", "more": {}},
      "weight_map": {"embed.weight": "tied.safetensors", "head.weight": "tied.safetensors"}})"));
  CHECK(model.load("head.weight")(2, 1) == 5);
  CHECK(model.load("third")(2, 1) == 5);
}

TEST_CASE("shards come only from the folder of the index", "[io.sharded]") {
  const ShardFolder folder;
  const std::string around = "../" + folder.path.filename().string() + "/" + first_shard;
  for (const std::string& shard :
       {around, "x/../" + around, std::string(), (folder.path / first_shard).generic_string(),
        first_shard + std::string("\\u0000")}) {
    CHECK_FAILS("is not a file in the folder of the index", folder.with_a_in(shard));
  }
}

TEST_CASE("a faulty checkpoint is refused when it is opened", "[io.sharded]") {
  const ShardFolder folder;
  const auto open = [&](const std::string& text) { return Safetensors(folder.holding(text)); };
  CHECK_FAILS("gone.safetensors: cannot open", folder.with_a_in("gone.safetensors"));
  CHECK_FAILS("which does not hold it", folder.with_a_in(second_shard));
  CHECK_FAILS("not a safetensors file", folder.with_a_in("MODEL.INDEX.JSON"));
  CHECK_FAILS("not valid JSON", open(R"({"weight_map": {)"));
  CHECK_FAILS("not valid JSON", open(R"({"weight_map": )" + std::string(100000, '[')));
  CHECK_FAILS("no object \"weight_map\"", open(R"({"hidden_size": 768})"));
  CHECK_FAILS("needs a file name", open(R"({"weight_map": {"a": 1}})"));
  CHECK_FAILS("UTF-16", open(std::string("\xFF\xFE{\0\r\0\n\0}\0", 10)));
  const std::string text = bytes_of(originals / index_name);
  CHECK_FAILS("needs a path", Safetensors(std::as_bytes(std::span(text))));
  fs::resize_file(folder.path / first_shard, 20);
  CHECK_FAILS("00002.safetensors: the file is truncated", open(text));
}
