// The header of NumPy's .npy format: a magic string, a version, a length, and a Python dictionary.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

#include "weft/core/layout.hpp"
#include "weft/io/input.hpp"

namespace weft::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The longest dictionary that is read. One for an array of numbers takes a few hundred bytes.
inline constexpr Int longest_npy_header = 1 << 20;

struct NpyHeader {
  std::string descr;  // such as "<f4": byte order, kind, and size in bytes
  bool fortran_order = false;
  Shape shape;
};

/// Reads the dictionary, whose keys may come in any order, with either kind of quote.
class NpyHeaderParser {
 public:
  NpyHeaderParser(const NamedFile& file, std::string_view text) : file_(file), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    unsigned seen = 0;
    list("{", "}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) file_.fail("it holds a structured array, not numbers");
        header.descr = quoted();
        seen |= 1;
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
        seen |= 2;
      } else if (key == "shape") {
        header.shape = {};
        list("(", ")", [&] { add_size(header.shape); });
        seen |= 4;
      } else {
        malformed("descr, fortran_order or shape as a key");
      }
    });
    skip_space();
    if (!rest_.empty()) malformed("nothing after the dictionary");
    if (seen != 7) malformed("all of descr, fortran_order and shape");
    return header;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(const char* token) {
    if (!accept(token)) malformed(token);
  }

  void list(const char* open, const char* close, const auto& entry) {
    expect(open);
    while (!accept(close)) {
      entry();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view quoted() {
    accept("u");  // as Python 2 wrote some
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  void add_size(Shape& shape) {
    skip_space();
    Int size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (error != std::errc() || size < 0) malformed("a size from 0 to 2^63");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // as Python 2 wrote them
    if (rank_of(shape) == max_rank) file_.fail("the array has more than ", max_rank, " dimensions");
    shape.push_back(size);
  }

  [[noreturn]] void malformed(const char* expected) const {
    file_.fail("the header is malformed: expected ", expected);
  }

  const NamedFile& file_;
  std::string_view rest_;
};

inline NpyHeader read_npy_header(ByteSource& file) {
  const std::string start =
      file.read_text(std::min(file.remaining(), Int{npy_magic.size()}), "the signature");
  if (start.starts_with("PK"))
    file.fail("this is a .npz archive; open it with Npz, of weft/npz.hpp");
  if (start.empty()) file.fail("the file is empty");
  if (!npy_magic.starts_with(start)) file.fail("this is not a .npy file");

  const std::string version = file.read_text(2, "the header");
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    file.fail("format version ", version[0] & 0xFF, ".", version[1] & 0xFF,
              " is not one of 1.0, 2.0 and 3.0");
  }
  const std::string digits = file.read_text(version[0] == 1 ? 2 : 4, "the header");
  const auto length = static_cast<Int>(little_endian(digits));
  file.expect(length, "the header");
  if (length > longest_npy_header) {
    file.fail("the header has ", length, " bytes, and the limit is ", longest_npy_header);
  }
  return NpyHeaderParser(file, file.read_text(length, "the header")).parse();
}

/// A version 1.0 header, padded so that the elements start at a multiple of 64 bytes.
inline std::string npy_header_bytes(const std::string& descr, const Shape& shape) {
  std::string text = "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (";
  for (Int d = 0; d < rank_of(shape); ++d)
    text.append(d > 0 ? ", " : "").append(std::to_string(shape[d]));
  text += shape.size() == 1 ? ",), }" : "), }";
  constexpr std::size_t prefix = npy_magic.size() + 4;
  text.append(63 - (prefix + text.size()) % 64, ' ') += '\n';
  return std::string(npy_magic) + '\1' + '\0' + little_endian_bytes(text.size(), 2) + text;
}

}  // namespace weft::detail
