// The names of tensors in a file: checking them, listing them, and quoting them in messages.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/file.hpp"

namespace weft::detail {

template <class Value>
using ByName = std::map<std::string, Value, std::less<>>;

/// The bytes that the first character of `text` takes, or 0 if it is not valid UTF-8.
inline std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<std::uint8_t>(text[i]); };
  const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = byte(0) & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    code = code << 6 | (byte(i) & 0x3FU);
  }
  constexpr std::uint32_t least[] = {0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return code >= least[length - 2] && code <= 0x10FFFF && !surrogate ? length : 0;
}

/// Text from a file, made safe for an error message: quoted, escaped and abbreviated.
inline std::string cited(std::string_view text) {
  constexpr std::size_t longest = 100;
  constexpr std::string_view special = "\"\\\n\r\t";
  std::string shown = "\"";
  while (!text.empty() && shown.size() <= longest) {
    const std::size_t length = utf8_length(text);
    const unsigned byte = static_cast<std::uint8_t>(text[0]);
    if (const std::size_t which = special.find(text[0]); which != special.npos) {
      shown += {'\\', "\"\\nrt"[which]};
    } else if (length == 0 || byte < ' ') {
      char escape[8];
      std::snprintf(escape, sizeof escape, length == 0 ? "\\x%02x" : "\\u%04x", byte);
      shown += escape;
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown + (text.empty() ? "\"" : "\"...");
}

inline void require_utf8(const NamedFile& file, const char* what, std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = utf8_length(rest);
    if (length == 0) file.fail(what, cited(text), " is not valid UTF-8");
    rest.remove_prefix(length);
  }
}

template <class Value>
std::vector<std::string> names_in(const ByName<Value>& tensors) {
  std::vector<std::string> all;
  all.reserve(tensors.size());
  for (const auto& [name, value] : tensors) all.push_back(name);
  return all;
}

/// Fails because `name` is missing. The message lists the names nearest to it in sorted order,
/// which are the likeliest to have been meant.
template <class Value>
[[noreturn]] void fail_to_find(const NamedFile& file, const ByName<Value>& tensors,
                               std::string_view name) {
  const std::size_t count = std::min<std::size_t>(tensors.size(), 8);
  auto next = tensors.lower_bound(name);
  auto first = next;
  for (std::size_t shown = 0; shown < count; ++shown) {
    const bool back = next == tensors.end() || (shown % 2 == 0 && first != tensors.begin());
    back ? --first : ++next;
  }
  std::string list = count == 0 ? "no tensors" : "";
  for (auto at = first; at != next; ++at)
    list.append(at == first ? "" : ", ").append(cited(at->first));
  if (count < tensors.size()) list += text_from(" and ", tensors.size() - count, " more");
  file.fail("there is no tensor ", cited(name), "; the file holds ", list);
}

}  // namespace weft::detail
