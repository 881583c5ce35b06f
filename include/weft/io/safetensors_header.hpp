// The header of the safetensors format: its length in 8 bytes, and a JSON object that gives each
// tensor's type, shape and place among the bytes that follow.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/elements.hpp"
#include "weft/io/names.hpp"

namespace weft::detail {

/// The same limit as in the format's own library.
inline constexpr Int longest_safetensors_header = 100'000'000;

/// The format needs 3 levels. The rest is room for fields that other writers add.
inline constexpr Int deepest_safetensors_header = 16;

inline constexpr std::string_view metadata_key = "__metadata__";

struct SafetensorsEntry {
  std::string dtype;
  Shape shape;
  Range bytes;  // counted from the end of the header
};

struct SafetensorsHeader {
  ByName<SafetensorsEntry> tensors;
  std::map<std::string, std::string> metadata;
};

/// Takes the events of nlohmann's parser. Unlike a JSON tree, this sees a name that comes twice,
/// and keeps nothing that it does not need.
class SafetensorsParser {
 public:
  static SafetensorsHeader parse(const NamedFile& file, std::string_view text) {
    SafetensorsParser parser(file);
    // nlohmann's parser would take a null character for the end of the text.
    if (const std::size_t at = text.find('\0'); at != text.npos) parser.not_json(at + 1);
    nlohmann::json::sax_parse(text, &parser);
    return std::move(parser.header_);
  }

  bool null() { return place() == Place::metadata || other(); }
  bool boolean(bool /*value*/) { return other(); }
  bool number_integer(std::int64_t /*negative*/) { return other(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return other(); }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return other(); }

  bool number_unsigned(std::uint64_t value) {
    if (place() != Place::number || !std::in_range<Int>(value)) return other();
    if (rank_of(numbers_) == max_rank) {
      if (field_ == Field::data_offsets) malformed();
      file_.fail("tensor ", cited(name_), " has more than ", max_rank, " dimensions");
    }
    numbers_.push_back(static_cast<Int>(value));
    return true;
  }

  bool string(std::string& text) {
    if (place() == Place::dtype) {
      entry_.dtype = std::move(text);
    } else if (place() != Place::note) {
      return other();
    } else if (!header_.metadata.emplace(key_, std::move(text)).second) {
      file_.fail("the metadata key ", cited(key_), " appears twice");
    }
    return true;
  }

  bool key(std::string& text) {
    if (depth_ == 1) {
      name_ = std::move(text);
      if (name_ == metadata_key ? std::exchange(has_metadata_, true)
                                : header_.tensors.contains(name_)) {
        file_.fail("the name ", cited(name_), " appears twice");
      }
      fields_seen_ = 0;
    } else if (depth_ == 2) {
      key_ = std::move(text);
      field_ = name_ == metadata_key    ? Field::unknown
               : key_ == "dtype"        ? Field::dtype
               : key_ == "shape"        ? Field::shape
               : key_ == "data_offsets" ? Field::data_offsets
                                        : Field::unknown;
      const auto bit = static_cast<unsigned>(field_);
      if ((fields_seen_ & bit) != 0) file_.fail("tensor ", cited(name_), " has ", key_, " twice");
      fields_seen_ |= bit;
      numbers_ = {};
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) { return descend(depth_ < 2); }
  bool start_array(std::size_t /*size*/) { return descend(place() == Place::list); }

  bool end_object() {
    --depth_;
    if (place() != Place::tensor) return true;
    if (fields_seen_ != 7) malformed();
    header_.tensors.emplace(name_, std::move(entry_));
    return true;
  }

  bool end_array() {
    --depth_;
    if (place() != Place::list) return true;
    if (field_ == Field::shape) {
      entry_.shape = numbers_;
    } else {
      if (numbers_.size() != 2) malformed();
      entry_.bytes = {numbers_[0], numbers_[1]};
    }
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) const {
    not_json(position);
  }

 private:
  enum class Field : std::uint8_t { unknown = 0, dtype = 1, shape = 2, data_offsets = 4 };
  enum class Place : std::uint8_t { top, metadata, note, tensor, dtype, list, number, ignored };

  explicit SafetensorsParser(const NamedFile& file) : file_(file) {}

  /// What the next value stands for.
  Place place() const {
    if (depth_ == 0) return Place::top;
    if (name_ == metadata_key) return depth_ == 1 ? Place::metadata : Place::note;
    if (depth_ == 1) return Place::tensor;
    if (field_ == Field::unknown) return Place::ignored;
    if (field_ == Field::dtype) return Place::dtype;
    return depth_ == 2 ? Place::list : Place::number;
  }

  bool other() const {
    if (place() != Place::ignored) malformed();
    return true;
  }

  bool descend(bool expected) {
    if (!expected) other();
    if (++depth_ > deepest_safetensors_header)
      file_.fail("the header nests more than ", deepest_safetensors_header, " levels deep");
    return true;
  }

  [[noreturn]] void malformed() const {
    const char* start = "the header is malformed: ";
    if (depth_ == 0) file_.fail(start, "it is not a JSON object");
    if (name_ == metadata_key) file_.fail(start, metadata_key, " is not an object of strings");
    file_.fail(start, "tensor ", cited(name_), " needs ",
               depth_ == 1              ? "an object with dtype, shape and data_offsets"
               : field_ == Field::dtype ? "a string as its dtype"
               : field_ == Field::shape ? "a list of whole numbers below 2^63 as its shape"
                                        : "two whole numbers below 2^63 as its data_offsets");
  }

  [[noreturn]] void not_json(std::size_t position) const {
    file_.fail("the header is not valid JSON in UTF-8, at its byte ", position);
  }

  const NamedFile& file_;
  SafetensorsHeader header_;
  Int depth_ = 0;
  bool has_metadata_ = false;
  std::string name_;  // the latest key at depth 1
  std::string key_;   // and at depth 2
  Field field_ = Field::unknown;
  unsigned fields_seen_ = 0;
  SafetensorsEntry entry_;
  Shape numbers_;
};

/// Checks an entry's offsets against the file and its shape. For an element type that Weft lacks,
/// the size is unknown, so the two are not compared.
inline void require_consistent(const ByteSource& file, std::string_view name,
                               const SafetensorsEntry& entry) {
  const auto refuse = [&](const auto&... parts) { file.fail("tensor ", cited(name), parts...); };
  const Shape offsets{entry.bytes.begin, entry.bytes.end};
  if (entry.bytes.size() < 0) refuse(" has offsets ", offsets, ", which run backwards");
  if (entry.bytes.end > file.remaining()) {
    refuse(" has offsets ", offsets, ", and only ", file.remaining(),
           " bytes follow the header; the file may be truncated");
  }
  Int room = max_elements - 1;
  Int count = 1;
  for (const Int size : entry.shape) {
    room /= std::max<Int>(size, 1);
    if (room == 0) refuse(" has shape ", entry.shape, ", which has too many elements");
    count *= size;
  }
  const StoredType* type = find_stored_type(&StoredType::safetensors, entry.dtype);
  if (type && count * type->size != entry.bytes.size()) {
    refuse(" has shape ", entry.shape, " of ", entry.dtype, ", which takes ", count * type->size,
           " bytes, but its offsets ", offsets, " span ", entry.bytes.size());
  }
}

/// Checks that each byte after the header belongs to exactly one tensor, as the format requires.
inline void require_tiling(const ByteSource& file, const SafetensorsHeader& header) {
  std::vector<std::pair<std::pair<Int, Int>, std::string_view>> spans;
  spans.reserve(header.tensors.size() + 1);
  for (const auto& [name, entry] : header.tensors)
    spans.push_back({{entry.bytes.begin, entry.bytes.end}, name});
  std::sort(spans.begin(), spans.end());
  spans.push_back({{file.remaining(), file.remaining()}, ""});
  Int end = 0;
  std::string_view previous;
  for (const auto& [span, name] : spans) {
    if (span.first < end) file.fail("tensors ", cited(previous), " and ", cited(name), " overlap");
    if (span.first > end)
      file.fail("the bytes at offsets ", Shape{end, span.first}, " belong to no tensor");
    end = span.second;
    previous = name;
  }
}

inline SafetensorsHeader read_safetensors_header(ByteSource& file) {
  if (file.remaining() == 0) file.fail("the file is empty");
  const std::string digits = file.read_text(8, "the length of the header");
  const std::uint64_t length = little_endian(digits);
  if (length > longest_safetensors_header) {
    if (digits.starts_with("PK"))
      file.fail("this is a zip archive, as torch.save writes, and not a safetensors file");
    if (digits.starts_with("\xFF\xFE{") || digits.starts_with(std::string_view("\xFE\xFF\0{", 4)))
      file.fail("this is JSON in UTF-16, and the index of a checkpoint must be in UTF-8");
    if (digits == "version ") file.fail("this is a Git LFS pointer, and not the file itself");
    file.fail("this is not a safetensors file, or its header of ", std::to_string(length),
              " bytes is over the limit of ", longest_safetensors_header);
  }
  SafetensorsHeader header =
      SafetensorsParser::parse(file, file.read_text(static_cast<Int>(length), "the header"));
  for (const auto& [name, entry] : header.tensors) require_consistent(file, name, entry);
  require_tiling(file, header);
  return header;
}

/// The header's length and text, padded with spaces so that the elements start at a multiple of 8.
inline std::string safetensors_header_bytes(const NamedFile& file,
                                            const SafetensorsHeader& header) {
  nlohmann::json object = nlohmann::json::object();
  for (const auto& [key, value] : header.metadata) {
    require_utf8(file, "the metadata key ", key);
    require_utf8(file, "the metadata value ", value);
    object[std::string(metadata_key)][key] = value;
  }
  for (const auto& [name, entry] : header.tensors) {
    require_utf8(file, "the name ", name);
    if (name == metadata_key) file.fail("the name ", cited(name), " is reserved by the format");
    object[name] = {{"dtype", entry.dtype},
                    {"shape", std::vector<Int>(entry.shape.begin(), entry.shape.end())},
                    {"data_offsets", {entry.bytes.begin, entry.bytes.end}}};
  }
  std::string text = object.dump();
  text.append((8 - text.size() % 8) % 8, ' ');
  if (std::ssize(text) > longest_safetensors_header) {
    file.fail("the header would have ", text.size(), " bytes, and the limit is ",
              longest_safetensors_header);
  }
  return little_endian_bytes(text.size(), 8) + text;
}

}  // namespace weft::detail
