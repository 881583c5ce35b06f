// Tensors to and from NumPy's .npy files.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>

#include "weft/io/npy_header.hpp"
#include "weft/ops/shape/reshape.hpp"

namespace weft {
namespace detail {

inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's code for `T`, without the byte order. It has none for `bfloat16`.
template <class T>
std::string npy_code() {
  if (std::same_as<T, bfloat16>) return "";
  const char* kind = std::same_as<T, bool>      ? "b"
                     : Complex<T>               ? "c"
                     : kind_of<T> == Kind::real ? "f"
                     : std::is_signed_v<T>      ? "i"
                                                : "u";
  return text_from(kind, sizeof(T));
}

template <class Stored, class T>
void decode(const std::byte* from, T* to, Int count) {
  for (Int i = 0; i < count; ++i) {
    std::conditional_t<std::same_as<Stored, bool>, std::uint8_t, Stored> stored;
    std::memcpy(&stored, from + i * Int{sizeof stored}, sizeof stored);
    to[i] = convert_scalar<T>(static_cast<Stored>(stored));
  }
}

/// How to turn the elements of a file into `T`s.
template <class T>
struct NpyDecoder {
  std::string_view code;
  std::string_view name;
  Kind kind;
  void (*convert)(const std::byte* from, T* to, Int count);

  Int size() const { return code == "c16" ? 16 : code[1] - '0'; }
};

template <class T>
NpyDecoder<T> npy_decoder(const NamedFile& file, std::string_view descr) {
  constexpr NpyDecoder<T> decoders[] = {
      {"b1", "bool", Kind::boolean, decode<bool, T>},
      {"i1", "int8", Kind::integer, decode<std::int8_t, T>},
      {"i2", "int16", Kind::integer, decode<std::int16_t, T>},
      {"i4", "int32", Kind::integer, decode<std::int32_t, T>},
      {"i8", "int64", Kind::integer, decode<std::int64_t, T>},
      {"u1", "uint8", Kind::integer, decode<std::uint8_t, T>},
      {"u2", "uint16", Kind::integer, decode<std::uint16_t, T>},
      {"u4", "uint32", Kind::integer, decode<std::uint32_t, T>},
      {"u8", "uint64", Kind::integer, decode<std::uint64_t, T>},
      {"f2", "float16", Kind::real, decode<half, T>},
      {"f4", "float32", Kind::real, decode<float, T>},
      {"f8", "float64", Kind::real, decode<double, T>},
      {"c8", "complex64", Kind::complex, decode<std::complex<float>, T>},
      {"c16", "complex128", Kind::complex, decode<std::complex<double>, T>},
  };
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const NpyDecoder<T>& decoder : decoders) {
    if (decoder.code != code) continue;
    if (decoder.kind <= kind_of<T>) return decoder;
    file.fail("it holds ", decoder.name, ", which would lose values as ",
              std::same_as<T, bool> ? "bool"
              : Integer<T>          ? "integers"
                                    : "real numbers",
              "; load it as it is, and cast");
  }
  if (code.starts_with('O')) file.fail("it holds an object array, which only Python can read");
  std::string shown(descr.substr(0, 16));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  file.fail(
      "its element type '", shown,
      "' is not bool, an integer, a float of 16 to 64 bits, or a complex number of 64 or 128");
}

template <class T>
void read_elements(InputFile& file, const NpyDecoder<T>& decoder, bool swapped, T* to, Int count) {
  const Int size = decoder.size();
  if (!swapped && decoder.code == npy_code<T>() && !std::same_as<T, bool>)
    return file.read(to, count * size);
  std::byte chunk[16 * 1024];
  for (Int done = 0; done < count;) {
    const Int n = std::min(count - done, Int{sizeof chunk} / size);
    file.read(chunk, n * size);
    const Int part = decoder.kind == Kind::complex ? size / 2 : size;
    for (Int i = 0; swapped && i < n * size; i += part) std::reverse(chunk + i, chunk + i + part);
    decoder.convert(chunk, to + done, n);
    done += n;
  }
}

}  // namespace detail

/// Reads a `.npy` file into a contiguous tensor. Elements convert to `T` as in an assignment:
/// within a kind, or from `bool` to integers to reals to complex numbers.
template <Element T = float>
Tensor<T> load_npy(const std::filesystem::path& path) {
  using namespace detail;
  InputFile file("load_npy", path);
  const NpyHeader header = read_npy_header(file);
  const NpyDecoder<T> decoder = npy_decoder<T>(file, header.descr);

  Int count = std::count(header.shape.begin(), header.shape.end(), 0) > 0 ? 0 : 1;
  for (const Int size : header.shape) {
    if (count > 0 && size > file.remaining() / decoder.size() / count) {
      file.fail("the file is truncated: its header promises shape ", header.shape, " of ",
                decoder.name, ", and only ", file.remaining(), " bytes follow");
    }
    count *= size;
  }

  // In Fortran order, the file holds the transpose.
  Shape stored = header.shape;
  if (header.fortran_order) std::reverse(stored.begin(), stored.end());
  Tensor<T> x = allocate_tensor<T>("load_npy", stored);
  const bool swapped = header.descr.starts_with(native_order == '<' ? '>' : '<');
  read_elements(file, decoder, swapped, x.data(), count);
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
  const Tensor<T> copy = values.is_contiguous() ? Tensor<T>() : clone(values);
  const std::string header =
      npy_header_bytes((sizeof(T) == 1 ? '|' : native_order) + npy_code<T>(), values.shape());

  OutputFile file("save_npy", path);
  file.write(header.data(), std::ssize(header));
  file.write(values.is_contiguous() ? values.data() : copy.data(), values.numel() * Int{sizeof(T)});
  file.commit();
}

}  // namespace weft
