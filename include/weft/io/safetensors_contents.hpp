// Which tensors a safetensors file or a sharded checkpoint holds, and where each lies.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/safetensors_index.hpp"

namespace weft::detail {

/// One open file. Whoever reads from it holds `reading`.
struct Shard {
  explicit Shard(auto source) : file("Safetensors", std::move(source)) {}

  void read_header() {
    header = read_safetensors_header(file);
    start = file.position();
  }

  InputFile file;
  SafetensorsHeader header;
  Int start = 0;  // of the elements
  std::mutex reading;
};

class SafetensorsContents {
 public:
  struct Place {
    Shard& shard;
    const SafetensorsEntry& entry;
  };

  explicit SafetensorsContents(const std::filesystem::path& path) : opened_(path) {
    is_safetensors_index(opened_.file) ? read_shards(path.parent_path()) : read_single_file();
  }

  explicit SafetensorsContents(KeptBytes bytes) : opened_(std::move(bytes)) {
    if (is_safetensors_index(opened_.file)) {
      opened_.file.fail(
          "this is JSON. The index of a checkpoint needs a path, to find its shards by; "
          "in memory, open each shard");
    }
    read_single_file();
  }

  const ByName<Place>& tensors() const { return tensors_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }

  /// The tensor of this name, or null. For tied weights, the Python library's `save_model` stores
  /// one tensor, and a metadata entry that maps each other name to the stored one.
  const Place* find(std::string_view name) const {
    auto found = tensors_.find(name);
    if (found == tensors_.end()) {
      const auto note = metadata_.find(std::string(name));
      if (note != metadata_.end()) found = tensors_.find(note->second);
    }
    return found == tensors_.end() ? nullptr : &found->second;
  }

  const Place& at(std::string_view name) const {
    const Place* place = find(name);
    if (!place) fail_to_find(opened_.file, tensors_, name);
    return *place;
  }

 private:
  void read_single_file() {
    opened_.read_header();
    metadata_ = std::move(opened_.header.metadata);
    for (const auto& [name, entry] : opened_.header.tensors)
      tensors_.emplace(name, Place{opened_, entry});
  }

  void read_shards(const std::filesystem::path& folder) {
    SafetensorsIndex index = read_safetensors_index(opened_.file);
    metadata_ = std::move(index.metadata);
    for (const auto& [name, path] : index.shard_of) {
      const auto [position, is_new] = shards_.try_emplace(path, folder / path);
      Shard& shard = position->second;
      if (is_new) {
        shard.read_header();
        metadata_.merge(shard.header.metadata);
      }
      const auto entry = shard.header.tensors.find(name);
      if (entry != shard.header.tensors.end()) tensors_.emplace(name, Place{shard, entry->second});
    }
    // Only now are all tied names known.
    for (const auto& [name, path] : index.shard_of) {
      if (!find(name)) {
        opened_.file.fail("the index puts tensor ", cited(name), " in ", cited(label_of(path)),
                          ", which does not hold it");
      }
    }
  }

  Shard opened_;  // the single file, or the index
  std::map<std::filesystem::path, Shard> shards_;
  ByName<Place> tensors_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace weft::detail
