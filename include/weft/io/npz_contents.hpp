// Which members of a zip archive are arrays, and the names by which they are found.
#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/zip_reader.hpp"

namespace weft::detail {

inline constexpr std::string_view npy_extension = ".npy";

/// `name` without its extension `.npy`, in either case, or all of it if it has no such extension.
inline std::string_view without_npy_extension(std::string_view name) {
  if (name.size() < npy_extension.size()) return name;
  const std::size_t dot = name.size() - npy_extension.size();
  const auto same = [](char wanted, char c) {
    return wanted == (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  };
  const bool has = std::equal(npy_extension.begin(), npy_extension.end(), &name[dot], same);
  return has ? name.substr(0, dot) : name;
}

/// The folders of `name`, with their last separator. Some archivers on Windows write backslashes.
inline std::string_view folder_of(std::string_view name) {
  return name.substr(0, name.find_last_of("/\\") + 1);
}

class NpzContents {
 public:
  explicit NpzContents(auto source) : archive_("Npz", std::move(source)) {
    for (mz_uint member = 0; member < archive_.count(); ++member) {
      const std::string file_name = archive_.name(member);
      const std::string_view name = without_npy_extension(file_name);
      if (name.size() < file_name.size() && !arrays_.emplace(name, member).second)
        archive_.file().fail("the name ", cited(name), " appears twice");
    }
    for (auto at = arrays_.begin(); at != arrays_.end();)
      at = is_mac_attributes(at->first) ? arrays_.erase(at) : std::next(at);
    if (arrays_.empty() && archive_.count() > 0)
      archive_.file().fail("this zip archive holds no .npy file");
    if (arrays_.empty()) return;

    // The names are sorted, so a prefix of both the first and the last is a prefix of all.
    const std::string& first = arrays_.begin()->first;
    const std::string& last = arrays_.rbegin()->first;
    const auto end = std::mismatch(first.begin(), first.end(), last.begin(), last.end()).first;
    common_folder_ = folder_of({first.begin(), end});
  }

  const ByName<mz_uint>& arrays() const { return arrays_; }

  /// The member of this name, or null. As in NumPy, the name may have its extension. It may also
  /// lack the folders that all arrays lie in, which come from zipping a folder.
  const mz_uint* find(std::string_view name) const {
    for (const std::string_view stem : {name, without_npy_extension(name)}) {
      if (const auto found = arrays_.find(stem); found != arrays_.end()) return &found->second;
      for (std::string_view folder = common_folder_; !folder.empty();
           folder = folder_of(folder.substr(0, folder.size() - 1))) {
        const auto found = arrays_.find(text_from(folder, stem));
        if (found != arrays_.end()) return &found->second;
      }
    }
    return nullptr;
  }

  /// Returns `use(member)` for the array of this name. Threads take turns.
  auto read(std::string_view name, const auto& use) {
    const mz_uint* index = find(name);
    if (!index) fail_to_find(archive_.file(), arrays_, name);
    const std::lock_guard lock(reading_);
    ZipMember member(archive_, *index);
    return use(member);
  }

 private:
  /// macOS puts the attributes of `a/x.npy` in `a/._x.npy` or `__MACOSX/a/._x.npy`.
  bool is_mac_attributes(std::string_view name) const {
    constexpr std::string_view own_folder = "__MACOSX/";
    const std::string_view folder = folder_of(name);
    const std::string_view leaf = name.substr(folder.size());
    return leaf.starts_with("._") &&
           (folder.starts_with(own_folder) || arrays_.contains(text_from(folder, leaf.substr(2))));
  }

  ZipReader archive_;
  ByName<mz_uint> arrays_;
  std::string common_folder_;
  std::mutex reading_;
};

}  // namespace weft::detail
