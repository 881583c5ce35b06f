// Tensors to and from NumPy's .npy files.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

#include "weft/io/elements.hpp"
#include "weft/io/npy_header.hpp"
#include "weft/io/npy_type.hpp"
#include "weft/io/output.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class T>
constexpr void require_npy_storable() {
  static_assert(!std::same_as<T, bfloat16>, "weft: NumPy has no bfloat16; cast<float>() first");
}

/// Checks that `file` holds all the elements that `header` promises, and gives their size in bytes.
inline Int require_npy_elements(const ByteSource& file, const NpyHeader& header,
                                const StoredType& type) {
  Int count = std::count(header.shape.begin(), header.shape.end(), 0) > 0 ? 0 : 1;
  for (const Int size : header.shape) {
    if (count > 0 && size > file.remaining() / type.size / count) {
      file.fail("the file is truncated: its header promises shape ", header.shape, " of ",
                type.name, ", and only ", file.remaining(), " bytes follow");
    }
    count *= size;
  }
  return count * type.size;
}

/// Reads a whole array. Once the header has passed, and before the tensor is allocated, it calls
/// `vet` with the number of bytes that the elements take.
template <class T>
Tensor<T> read_npy(ByteSource& file, const auto& vet) {
  const NpyHeader header = read_npy_header(file);
  const auto [type, swapped] = npy_type(file, header.descr);
  require_loadable<T>(file, "it", *type);
  vet(require_npy_elements(file, header, *type));

  // In Fortran order, the file holds the transpose.
  Shape stored = header.shape;
  if (header.fortran_order) std::reverse(stored.begin(), stored.end());
  Tensor<T> x = read_elements<T>(file, "it", *type, swapped, stored);
  if (!header.fortran_order) return x;
  Dims reversed;
  for (Int d = x.dim(); d-- > 0;) reversed.push_back(d);
  return clone(permute(x, reversed));
}

}  // namespace detail

/// Reads a `.npy` file into a contiguous tensor. Elements convert to `T` as in an assignment:
/// within a kind, or from `bool` to integers to reals to complex numbers. An integer that `T`
/// cannot hold is an error.
template <Element T = float>
Tensor<T> load_npy(const std::filesystem::path& path) {
  detail::InputFile file("load_npy", path);
  return detail::read_npy<T>(file, [](detail::Int /*bytes*/) {});
}

/// Reads a `.npy` file from memory: a `std::span` or container of `std::byte` or `unsigned char`.
/// The tensor does not refer to those bytes.
template <Element T = float, detail::FileBytes B = std::span<const std::byte>>
Tensor<T> load_npy(const B& bytes) {
  detail::InputFile file("load_npy", detail::KeptBytes{detail::span_of_bytes(bytes), nullptr});
  return detail::read_npy<T>(file, [](detail::Int /*bytes*/) {});
}

/// Writes the values of `x` as a `.npy` file. If that fails, a file already there stays as it was.
template <Operand X>
void save_npy(const std::filesystem::path& path, X&& x) {
  using namespace detail;
  using T = ElementOf<X>;
  require_npy_storable<T>();
  require_fresh("save_npy", WEFT_FORWARD(x));
  const auto values = eval(detached(x));

  OutputFile file("save_npy", path);
  file.write(npy_header_bytes(npy_descr(stored_type_of<T>()), values.shape()));
  with_bytes_of(values, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace weft::inline WEFT_TARGET
