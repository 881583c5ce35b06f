// The element types that files hold, and moving elements between a file and a tensor.
#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/input.hpp"
#include "weft/ops/shape/reshape.hpp"

namespace weft::detail {

/// An element type, and its code in each file format. The code is empty if a format lacks the type.
struct StoredType {
  std::string_view name;
  std::string_view npy;  // without the byte order
  std::string_view safetensors;
  Kind kind;
  Int size;
};

// clang-format off
inline constexpr StoredType stored_types[] = {
    {"bool",       "b1",  "BOOL",    Kind::boolean, 1},
    {"int8",       "i1",  "I8",      Kind::integer, 1},
    {"int16",      "i2",  "I16",     Kind::integer, 2},
    {"int32",      "i4",  "I32",     Kind::integer, 4},
    {"int64",      "i8",  "I64",     Kind::integer, 8},
    {"uint8",      "u1",  "U8",      Kind::integer, 1},
    {"uint16",     "u2",  "U16",     Kind::integer, 2},
    {"uint32",     "u4",  "U32",     Kind::integer, 4},
    {"uint64",     "u8",  "U64",     Kind::integer, 8},
    {"float8",     "",    "F8_E4M3", Kind::real,    1},
    {"float8",     "",    "F8_E5M2", Kind::real,    1},
    {"float16",    "f2",  "F16",     Kind::real,    2},
    {"bfloat16",   "",    "BF16",    Kind::real,    2},
    {"float32",    "f4",  "F32",     Kind::real,    4},
    {"float64",    "f8",  "F64",     Kind::real,    8},
    {"complex64",  "c8",  "C64",     Kind::complex, 8},
    {"complex128", "c16", "",        Kind::complex, 16},
};
// clang-format on

/// The type that `format` calls `code`, or null.
inline const StoredType* find_stored_type(std::string_view StoredType::* format,
                                          std::string_view code) {
  for (const StoredType& type : stored_types) {
    if (!code.empty() && type.*format == code) return &type;
  }
  return nullptr;
}

template <class T>
const StoredType& stored_type_of() {
  const char* family = std::same_as<T, bfloat16>  ? "bfloat"
                       : Complex<T>               ? "complex"
                       : kind_of<T> == Kind::real ? "float"
                       : std::is_signed_v<T>      ? "int"
                                                  : "uint";
  return *find_stored_type(&StoredType::name,
                           std::same_as<T, bool> ? "bool" : text_from(family, 8 * sizeof(T)));
}

/// A stored `bool`, which may be any byte.
struct StoredBool {
  std::uint8_t bits;
};

/// A sign, 4 bits of exponent and 3 of fraction. It has no infinity, and all ones are NaN.
struct Float8E4M3 {
  std::uint8_t bits;
};

/// The upper byte of a `half`.
struct Float8E5M2 {
  std::uint8_t bits;
};

/// What was stored, as a value of an element type.
template <Element Stored>
Stored stored_value(Stored x) {
  return x;
}

inline bool stored_value(StoredBool x) { return x.bits != 0; }

inline half stored_value(Float8E5M2 x) {
  return half::from_bits(static_cast<std::uint16_t>(x.bits << 8));
}

/// Moves the fields into a `half`. Its exponent bias is greater by 8, so the result is
/// multiplied by 2^8.
inline float stored_value(Float8E4M3 x) {
  const int size = x.bits & 0x7F;
  const int bits = (x.bits & 0x80) << 8 | (size == 0x7F ? 0x7E00 : size << 7);
  return half::from_bits(static_cast<std::uint16_t>(bits)) * 256.0F;
}

/// Converts `count` elements. It returns the first integer that `T` cannot hold, or no text.
template <class Stored, class T>
std::string decode(const std::byte* from, T* to, Int count) {
  for (Int i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, from + i * Int{sizeof stored}, sizeof stored);
    if constexpr (Integer<Stored> && Integer<T>) {
      // `std::in_range` takes no character types.
      using Number =
          std::conditional_t<std::is_signed_v<T>, Signed<sizeof(T)>, Unsigned<sizeof(T)>>;
      if (!std::in_range<Number>(stored)) return std::to_string(stored);
    }
    to[i] = convert_scalar<T>(stored_value(stored));
  }
  return {};
}

/// In the order of `stored_types`.
// clang-format off
template <class T>
inline constexpr std::string (*decoders[std::size(stored_types)])(const std::byte*, T*, Int) = {
    decode<StoredBool, T>,
    decode<std::int8_t, T>, decode<std::int16_t, T>, decode<std::int32_t, T>, decode<std::int64_t, T>,
    decode<std::uint8_t, T>, decode<std::uint16_t, T>, decode<std::uint32_t, T>, decode<std::uint64_t, T>,
    decode<Float8E4M3, T>, decode<Float8E5M2, T>,
    decode<half, T>, decode<bfloat16, T>, decode<float, T>, decode<double, T>,
    decode<std::complex<float>, T>, decode<std::complex<double>, T>,
};
// clang-format on

/// Checks that what `subject` holds converts to `T` as in an assignment.
template <class T>
void require_loadable(const NamedFile& file, std::string_view subject, const StoredType& type) {
  if (type.kind <= kind_of<T>) return;
  file.fail(subject, " holds ", type.name, ", which would lose values as ",
            std::same_as<T, bool> ? "bool"
            : Integer<T>          ? "integers"
                                  : "real numbers",
            "; load it as it is, and cast");
}

/// Reads the next elements of `file` into a tensor. The caller has checked that the
/// file has enough.
template <class T>
Tensor<T> read_elements(ByteSource& file, std::string_view subject, const StoredType& type,
                        bool swapped, const Shape& shape) {
  Tensor<T> x = allocate_tensor<T>(file.operation, shape);
  const Int size = type.size;
  if (!swapped && &type == &stored_type_of<T>() && !std::same_as<T, bool>) {
    file.read(data_of(x), x.numel() * size);
    return x;
  }
  std::byte chunk[16 * 1024];
  for (Int done = 0; done < x.numel();) {
    const Int n = std::min(x.numel() - done, Int{sizeof chunk} / size);
    file.read(chunk, n * size);
    const Int part = type.kind == Kind::complex ? size / 2 : size;
    for (Int i = 0; swapped && i < n * size; i += part) std::reverse(chunk + i, chunk + i + part);
    const std::string misfit = decoders<T>[&type - stored_types](chunk, data_of(x) + done, n);
    if (!misfit.empty()) {
      file.fail(subject, " holds the value ", misfit, ", which is out of the range of ",
                stored_type_of<T>().name, "; load it as ", type.name);
    }
    done += n;
  }
  return x;
}

/// Calls `use` with the bytes of the plain `x`, in row-major order and this machine's byte order.
template <class X>
void with_bytes_of(const X& x, const auto& use) {
  using T = ElementOf<X>;
  const auto values = eval_unchecked(x);
  const Tensor<T> copy = values.is_contiguous() ? Tensor<T>() : Tensor<T>(clone(values));
  const T* first = values.is_contiguous() ? data_of(values) : data_of(copy);
  use(std::string_view(reinterpret_cast<const char*>(first),
                       static_cast<std::size_t>(values.numel()) * sizeof(T)));
}

}  // namespace weft::detail
