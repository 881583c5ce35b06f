// NumPy's spellings of element types.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>
#include <string_view>

#include "weft/io/elements.hpp"

namespace weft::detail {

inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's other letters and names for one kind and size, separated by spaces. As in NumPy, the
/// sizes of C's `long` and of pointers are those of the machine that reads the file.
struct NpySynonyms {
  char kind;
  std::size_t size;
  std::string_view words;
};

inline constexpr NpySynonyms npy_synonyms[] = {
    {'b', 1, " ? bool bool_ bool8 "},
    {'i', 1, " b byte int8 "},
    {'i', 2, " h short int16 "},
    {'i', 4, " i intc int32 "},
    {'i', 8, " q longlong int64 "},
    {'i', sizeof(long), " l long "},
    {'i', sizeof(void*), " n p int int_ intp int0 "},
    {'u', 1, " B ubyte uint8 "},
    {'u', 2, " H ushort uint16 "},
    {'u', 4, " I uintc uint32 "},
    {'u', 8, " Q ulonglong uint64 "},
    {'u', sizeof(long), " L ulong "},
    {'u', sizeof(void*), " N P uint uintp uint0 "},
    {'f', 2, " e half float16 "},
    {'f', 4, " f single float32 "},
    {'f', 8, " d double float float_ float64 "},
    {'c', 8, " F csingle singlecomplex complex64 "},
    {'c', 16, " D cdouble cfloat complex complex_ complex128 "},
};

/// The usual code, such as "f4", for any spelling that has no byte order.
inline std::string usual_npy_code(std::string_view spelling) {
  if (spelling.find(' ') == spelling.npos) {
    const std::string word = text_from(" ", spelling, " ");
    for (const auto& [kind, size, words] : npy_synonyms) {
      if (words.find(word) != words.npos) return kind + std::to_string(size);
    }
  }
  // NumPy reads the size with `strtol`, so "f04" will do.
  const std::size_t digits = std::min(spelling.find_first_not_of(" +0", 1), spelling.size());
  return text_from(spelling.substr(0, 1), spelling.substr(digits));
}

struct NpyType {
  const StoredType* type;
  bool swapped;  // whether its byte order is not this machine's
};

inline NpyType npy_type(const NamedFile& file, std::string_view descr) {
  // The type comes after a byte order, and after the shape "()" of a single number.
  // Both are optional.
  const std::string_view prefix = descr.substr(0, descr.find_first_not_of("<>|=()"));
  const std::string_view spelling = descr.substr(prefix.size());
  if (const StoredType* type = find_stored_type(&StoredType::npy, usual_npy_code(spelling)))
    return {type, prefix.find(native_order == '<' ? '>' : '<') != prefix.npos};
  if (spelling.starts_with('O') || spelling.starts_with("object"))
    file.fail("it holds an object array, which only Python can read");
  std::string shown(descr.substr(0, 16));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  file.fail(
      "its element type '", shown,
      "' is not bool, an integer, a float of 16 to 64 bits, or a complex number of 64 or 128");
}

/// The spelling that NumPy writes on this machine.
inline std::string npy_descr(const StoredType& type) {
  return (type.size == 1 ? '|' : native_order) + std::string(type.npy);
}

}  // namespace weft::detail
