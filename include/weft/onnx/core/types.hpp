// Element types as run-time values.
//
// Each operator is compiled for a few *working* types, and converts the others. Types of fewer than
// 8 bits take a byte for each element, and small reals are stored as their codes.
#pragma once

#include <cmath>
#include <cstdint>
#include <iterator>
#include <utility>

#include "weft/onnx/core/failure.hpp"
#include "weft/onnx/interface.hpp"
#include "weft/simd/strict.hpp"

namespace weft::detail::runtime {

using onnx::Type;
using onnx::type_of;

struct TypeInfo {
  const char* name;
  int bits = 0;  // or 0 if Weft lacks the type
  Kind kind = Kind::real;
  bool is_signed = true;
};

inline constexpr TypeInfo type_infos[] = {{"undefined"},
                                          {"float32", 32},
                                          {"uint8", 8, Kind::integer, false},
                                          {"int8", 8, Kind::integer},
                                          {"uint16", 16, Kind::integer, false},
                                          {"int16", 16, Kind::integer},
                                          {"int32", 32, Kind::integer},
                                          {"int64", 64, Kind::integer},
                                          {"string"},
                                          {"bool", 8, Kind::boolean, false},
                                          {"float16", 16},
                                          {"float64", 64},
                                          {"uint32", 32, Kind::integer, false},
                                          {"uint64", 64, Kind::integer, false},
                                          {"complex64"},
                                          {"complex128"},
                                          {"bfloat16", 16},
                                          {"float8_e4m3fn", 8},
                                          {"float8_e4m3fnuz", 8},
                                          {"float8_e5m2", 8},
                                          {"float8_e5m2fnuz", 8},
                                          {"uint4", 4, Kind::integer, false},
                                          {"int4", 4, Kind::integer},
                                          {"float4_e2m1", 4},
                                          {"float8_e8m0", 8},
                                          {"uint2", 2, Kind::integer, false},
                                          {"int2", 2, Kind::integer},
                                          {"float6_e2m3"},
                                          {"float6_e3m2"}};

inline const TypeInfo& info(Type type) { return type_infos[static_cast<std::size_t>(type)]; }
inline const char* name_of(Type type) { return info(type).name; }
inline Int size_of(Type type) { return (info(type).bits + 7) / 8; }
inline bool is_real(Type type) { return info(type).kind == Kind::real; }

/// Whether C++ has no such type.
inline bool is_small(Type type) { return type > Type::bfloat16; }

/// The type with this number in a file, which must be one that Weft has.
inline Type type_numbered(Int number) {
  if (number < 0 || number >= std::ssize(type_infos))
    refuse("element type ", number, " is unknown");
  if (type_infos[number].bits == 0)
    refuse("tensors of ", type_infos[number].name, " are not supported");
  return static_cast<Type>(number);
}

/// The type of C++ in which the elements lie.
inline Type stored_as(Type type) {
  return !is_small(type) ? type : !is_real(type) && info(type).is_signed ? Type::int8 : Type::uint8;
}

/// `float32`, `float64` or `int64`.
inline Type working_type(Type type) {
  return !is_real(type) ? Type::int64 : type == Type::float64 ? type : Type::float32;
}

/// `float32`, or `float64` where that would lose digits.
inline Type real_working_type(Type type) {
  return is_real(type) ? working_type(type) : Type::float64;
}

/// `float64` or `int64`, for operators that are compiled for just those.
inline Type widest_type(Type type) { return is_real(type) ? Type::float64 : Type::int64; }

/// The least and the greatest number of a type of integers. A real type has the infinities.
inline std::pair<double, double> range_of(Type type) {
  if (is_real(type)) return {-infinity(), infinity()};
  const double count = type == Type::boolean ? 2 : std::ldexp(1, info(type).bits);
  return info(type).is_signed ? std::pair(-count / 2, count / 2 - 1) : std::pair(0.0, count - 1);
}

/// `f(T())` for the `T` that `type` stands for.
template <class T, class... Rest>
decltype(auto) dispatch(Type type, const auto& f) {
  if (type == type_of<T>) return f(T());
  if constexpr (sizeof...(Rest) > 0) {
    return dispatch<Rest...>(type, f);
  } else {
    refuse("it does not take ", name_of(type));
  }
}

/// `f(U())` for the unsigned `U` that has the size of `type`. That serves whatever only moves
/// elements.
decltype(auto) dispatch_size(Type type, const auto& f) {
  const Int size = size_of(type);
  if (size == 1) return f(std::uint8_t());
  if (size == 2) return f(std::uint16_t());
  if (size == 4) return f(std::uint32_t());
  return f(std::uint64_t());
}

}  // namespace weft::detail::runtime
