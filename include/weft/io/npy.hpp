// Tensors to and from NumPy's .npy files.
#pragma once

#include <algorithm>
#include <bit>
#include <filesystem>
#include <string>
#include <string_view>

#include "weft/io/elements.hpp"
#include "weft/io/npy_header.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

inline const StoredType& npy_type(const NamedFile& file, std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (const StoredType* type = find_stored_type(&StoredType::npy, code)) return *type;
  if (code.starts_with('O')) file.fail("it holds an object array, which only Python can read");
  std::string shown(descr.substr(0, 16));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  file.fail(
      "its element type '", shown,
      "' is not bool, an integer, a float of 16 to 64 bits, or a complex number of 64 or 128");
}

}  // namespace detail

/// Reads a `.npy` file into a contiguous tensor. Elements convert to `T` as in an assignment:
/// within a kind, or from `bool` to integers to reals to complex numbers.
template <Element T = float>
Tensor<T> load_npy(const std::filesystem::path& path) {
  using namespace detail;
  InputFile file("load_npy", path);
  const NpyHeader header = read_npy_header(file);
  const StoredType& type = npy_type(file, header.descr);
  require_loadable<T>(file, "it", type);

  Int count = std::count(header.shape.begin(), header.shape.end(), 0) > 0 ? 0 : 1;
  for (const Int size : header.shape) {
    if (count > 0 && size > file.remaining() / type.size / count) {
      file.fail("the file is truncated: its header promises shape ", header.shape, " of ",
                type.name, ", and only ", file.remaining(), " bytes follow");
    }
    count *= size;
  }

  // In Fortran order, the file holds the transpose.
  Shape stored = header.shape;
  if (header.fortran_order) std::reverse(stored.begin(), stored.end());
  const bool swapped = header.descr.starts_with(native_order == '<' ? '>' : '<');
  Tensor<T> x = read_elements<T>(file, type, swapped, stored);
  if (!header.fortran_order) return x;
  Dims reversed;
  for (Int d = x.dim(); d-- > 0;) reversed.push_back(d);
  return clone(permute(x, reversed));
}

/// Writes the values of `x` as a `.npy` file. If that fails, a file already there stays as it was.
template <Operand X>
void save_npy(const std::filesystem::path& path, X&& x) {
  using namespace detail;
  using T = ElementOf<X>;
  static_assert(!std::same_as<T, bfloat16>, "weft: NumPy has no bfloat16; cast<float>() first");
  require_fresh("save_npy", WEFT_FORWARD(x));
  const auto values = computed(detached(x));
  const char order = sizeof(T) == 1 ? '|' : native_order;
  const std::string header =
      npy_header_bytes(order + std::string(stored_type_of<T>().npy), values.shape());

  OutputFile file("save_npy", path);
  file.write(header.data(), std::ssize(header));
  write_elements(file, values);
  file.commit();
}

}  // namespace weft::inline WEFT_TARGET
