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

#include "weft/io/file.hpp"
#include "weft/ops/shape/reshape.hpp"

namespace weft::detail {

/// A format that lacks the type has an empty code for it.
struct StoredType {
  std::string_view name;
  std::string_view npy;  // without the byte order
  std::string_view safetensors;
  Kind kind;
  Int size;
};

// clang-format off
inline constexpr StoredType stored_types[] = {
    {"bool",       "b1",  "BOOL", Kind::boolean, 1},
    {"int8",       "i1",  "I8",   Kind::integer, 1},
    {"int16",      "i2",  "I16",  Kind::integer, 2},
    {"int32",      "i4",  "I32",  Kind::integer, 4},
    {"int64",      "i8",  "I64",  Kind::integer, 8},
    {"uint8",      "u1",  "U8",   Kind::integer, 1},
    {"uint16",     "u2",  "U16",  Kind::integer, 2},
    {"uint32",     "u4",  "U32",  Kind::integer, 4},
    {"uint64",     "u8",  "U64",  Kind::integer, 8},
    {"float16",    "f2",  "F16",  Kind::real,    2},
    {"bfloat16",   "",    "BF16", Kind::real,    2},
    {"float32",    "f4",  "F32",  Kind::real,    4},
    {"float64",    "f8",  "F64",  Kind::real,    8},
    {"complex64",  "c8",  "C64",  Kind::complex, 8},
    {"complex128", "c16", "",     Kind::complex, 16},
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

template <class Stored, class T>
void decode(const std::byte* from, T* to, Int count) {
  for (Int i = 0; i < count; ++i) {
    std::conditional_t<std::same_as<Stored, bool>, std::uint8_t, Stored> stored;
    std::memcpy(&stored, from + i * Int{sizeof stored}, sizeof stored);
    to[i] = convert_scalar<T>(static_cast<Stored>(stored));
  }
}

/// In the order of `stored_types`.
// clang-format off
template <class T>
inline constexpr void (*decoders[std::size(stored_types)])(const std::byte*, T*, Int) = {
    decode<bool, T>,
    decode<std::int8_t, T>, decode<std::int16_t, T>, decode<std::int32_t, T>, decode<std::int64_t, T>,
    decode<std::uint8_t, T>, decode<std::uint16_t, T>, decode<std::uint32_t, T>, decode<std::uint64_t, T>,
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

/// The next elements of `file`, which is known to hold that many.
template <class T>
Tensor<T> read_elements(InputFile& file, const StoredType& type, bool swapped, const Shape& shape) {
  Tensor<T> x = allocate_tensor<T>(file.operation, shape);
  const Int size = type.size;
  if (!swapped && &type == &stored_type_of<T>() && !std::same_as<T, bool>) {
    file.read(x.data(), x.numel() * size);
    return x;
  }
  std::byte chunk[16 * 1024];
  for (Int done = 0; done < x.numel();) {
    const Int n = std::min(x.numel() - done, Int{sizeof chunk} / size);
    file.read(chunk, n * size);
    const Int part = type.kind == Kind::complex ? size / 2 : size;
    for (Int i = 0; swapped && i < n * size; i += part) std::reverse(chunk + i, chunk + i + part);
    decoders<T>[&type - stored_types](chunk, x.data() + done, n);
    done += n;
  }
  return x;
}

/// Writes the plain `x` in row-major order, and in this machine's byte order.
template <class X>
void write_elements(OutputFile& file, const X& x) {
  using T = ElementOf<X>;
  const auto values = computed(x);
  const Tensor<T> copy = values.is_contiguous() ? Tensor<T>() : Tensor<T>(clone(values));
  file.write(values.is_contiguous() ? values.data() : copy.data(), values.numel() * Int{sizeof(T)});
}

}  // namespace weft::detail
