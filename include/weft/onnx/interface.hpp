// What passes between a host's files and the runtime, which may be built with other flags. Failures
// cross as text, so that only one side needs exceptions, or neither.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/core/shape.hpp"
#include "weft/dispatch/dispatched.hpp"

namespace weft::onnx {

/// An element type, numbered as in ONNX. One of 8 bits or fewer that C++ lacks is set and got as
/// bytes, one for each element: `std::int8_t` for `int4` and `int2`, and otherwise `std::uint8_t`.
enum class Type : std::uint8_t {
  undefined,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  boolean = 9,
  float16,
  float64,
  uint32,
  uint64,
  bfloat16 = 16,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  uint4,
  int4,
  float4_e2m1,
  float8_e8m0,
  uint2,
  int2
};

/// The `Type` whose elements are `T`.
template <Element T>
inline constexpr Type type_of = [] {
  static_assert(!detail::Complex<T>, "weft: ONNX's operators take no complex numbers");
  using enum Type;
  if constexpr (detail::Integer<T>) {
    constexpr std::array types = std::is_signed_v<T> ? std::array{int8, int16, int32, int64}
                                                     : std::array{uint8, uint16, uint32, uint64};
    return types[sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else if constexpr (detail::Narrow<T>) {
    return std::same_as<T, half> ? float16 : bfloat16;
  } else {
    return std::same_as<T, bool> ? boolean : std::same_as<T, float> ? float32 : float64;
  }
}();

/// Calls `f(T())` with the `T` as which elements of this `type` are set and got.
decltype(auto) with_element_type(Type type, auto&& f) {
  // NOLINTBEGIN(bugprone-branch-clone): the zeros have different types
  switch (type) {
    case Type::float32: return f(float());
    case Type::float64: return f(double());
    case Type::float16: return f(half());
    case Type::bfloat16: return f(bfloat16());
    case Type::boolean: return f(bool());
    case Type::int8:
    case Type::int4:
    case Type::int2: return f(std::int8_t());
    case Type::int16: return f(std::int16_t());
    case Type::int32: return f(std::int32_t());
    case Type::int64: return f(std::int64_t());
    case Type::uint16: return f(std::uint16_t());
    case Type::uint32: return f(std::uint32_t());
    case Type::uint64: return f(std::uint64_t());
    default: return f(std::uint8_t());
  }
  // NOLINTEND(bugprone-branch-clone)
}

/// What a model says of one of its inputs or outputs. The text lasts as long as the model.
struct Declaration {
  std::string_view name;
  Type type = Type::undefined;   ///< if the model does not say
  std::optional<Shape> shape;    ///< in which a size that may vary is -1
  bool is_sequence = false;      ///< whether it is a list of such tensors
  bool is_optional = false;      ///< whether it may be left out
  std::string_view description;  ///< all of that in words, such as "float32 [batch, 64]"
};

/// The options of `Model`.
struct LoadOptions {
  /// Where external weights lie. By default it is the model's folder, and bytes in memory have
  /// none.
  std::filesystem::path folder = {};
  /// The most bytes that loading may hold. By default it is 256 MB, plus 32 times the size of the
  /// files.
  std::optional<std::int64_t> memory_limit = {};
};

/// The options of `Session`.
struct SessionOptions {
  std::int64_t memory_limit = std::int64_t{4} << 30;  ///< the most bytes that it may hold
  std::uint64_t seed = 0;                             ///< of the model's random operators
};

}  // namespace weft::onnx

namespace weft::detail_abi {

struct OnnxTensor {
  onnx::Type type;
  const void* data;
  Shape shape;
  Strides strides;
};

/// Each call returns null, or a message that lasts until the next.
class OnnxSession {
 public:
  virtual const char* set(std::string_view name, std::span<const OnnxTensor> tensors,
                          bool as_sequence) = 0;
  /// No budget means to the end.
  virtual const char* run(std::optional<std::int64_t> nanoseconds, bool& finished) = 0;
  virtual void cancel() = 0;
  virtual const char* inspect(std::string_view name, std::int64_t& tensors, onnx::Type& type) = 0;
  /// `tensor` comes with the type that is wanted.
  virtual const char* get(std::string_view name, std::optional<std::int64_t> item,
                          OnnxTensor& tensor) = 0;

 protected:
  ~OnnxSession() = default;
};

class OnnxModel {
 public:
  virtual std::span<const onnx::Declaration> inputs() const = 0;
  virtual std::span<const onnx::Declaration> outputs() const = 0;
  virtual std::optional<std::string_view> metadata(std::string_view key) const = 0;
  /// The model must outlive the session.
  virtual std::shared_ptr<OnnxSession> open(const onnx::SessionOptions& options) const = 0;

 protected:
  ~OnnxModel() = default;
};

/// Reads the file at `path` or, if that is null, the `bytes`. If it returns null, `error` says why.
/// The model and its sessions then run the code of the level that has loaded it.
extern const Dispatched<std::shared_ptr<const OnnxModel>(
    const std::filesystem::path* path, std::span<const std::byte> bytes,
    const onnx::LoadOptions& options, std::string& error)>
    load_onnx;

}  // namespace weft::detail_abi
