// The index of a sharded checkpoint, which says in which file each tensor lies:
//
//   {"metadata": {"total_size": 48}, "weight_map": {"w": "model-00001-of-00002.safetensors", ...}}
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "weft/io/safetensors_header.hpp"

namespace weft::detail {

struct SafetensorsIndex {
  ByName<std::filesystem::path> shard_of;  // relative to the folder of the index
  std::map<std::string, std::string> metadata;
};

/// Whether the file starts as a JSON object. A safetensors file has zeros among its first 8 bytes.
inline bool is_safetensors_index(InputFile& file) {
  char bytes[8];
  if (!file.read_at(0, bytes, sizeof bytes)) return false;
  std::string_view start(bytes, sizeof bytes);
  if (start.find('\0') != start.npos) return false;
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  return first == start.npos || start[first] == '{';
}

/// The path of a shard, which must not lead out of the index's folder. Links are not resolved for
/// this check, since in Hugging Face's cache every file is a link to another folder.
inline std::filesystem::path shard_path(const NamedFile& index, const std::string& name) {
  const std::filesystem::path path(std::u8string(name.begin(), name.end()));
  if (name.empty() || name.find('\0') != name.npos || path.has_root_path() ||
      std::find(path.begin(), path.end(), "..") != path.end()) {
    index.fail("the shard ", cited(name), " is not a file in the folder of the index");
  }
  return path.lexically_normal();
}

inline SafetensorsIndex read_safetensors_index(ByteSource& file) {
  if (file.size() > longest_safetensors_header)
    file.fail("the index has ", file.size(), " bytes, and the limit is ",
              longest_safetensors_header);
  const std::string text = file.read_text(file.size(), "the index");
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded() || text.find('\0') != text.npos)
    file.fail("the index is not valid JSON in UTF-8");

  SafetensorsIndex index;
  const auto shards = json.find("weight_map");
  if (shards == json.end() || !shards->is_object())
    file.fail("this is JSON, but not the index of a checkpoint: it has no object \"weight_map\"");
  for (const auto& [name, shard] : shards->get_ref<const nlohmann::json::object_t&>()) {
    if (!shard.is_string()) file.fail("tensor ", cited(name), " needs a file name as its shard");
    index.shard_of.emplace(name, shard_path(file, shard.get<std::string>()));
  }
  const auto notes = json.find("metadata");
  if (notes == json.end() || !notes->is_object()) return index;
  for (const auto& [key, value] : notes->get_ref<const nlohmann::json::object_t&>()) {
    if (value.is_primitive())
      index.metadata.emplace(key, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return index;
}

}  // namespace weft::detail
