// A loaded ONNX model.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "weft/io/file_bytes.hpp"
#include "weft/onnx/interface.hpp"

namespace weft::onnx {

struct LoadResult;

/// A model that has been read, checked and optimized. Its memory comes from the resource that is
/// current when it is loaded. It never changes, so copies share it, and many threads may use it.
class Model {
 public:
  /// Loads a file. One that is damaged or unsupported is an error.
  WEFT_PER_TARGET explicit Model(const std::filesystem::path& path,
                                 const LoadOptions& options = {});

  /// Loads a file in memory, of `std::byte` or `unsigned char`, which is not needed afterwards.
  template <detail::FileBytes B = std::span<const std::byte>>
  WEFT_PER_TARGET explicit Model(const B& bytes, const LoadOptions& options = {});

  // Moving copies too, so that no object is ever left without a model.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  /// The same as the constructors, but gives `[model, error]`, exactly one of which has a value.
  static LoadResult try_load(const std::filesystem::path& path, const LoadOptions& options = {});
  template <detail::FileBytes B = std::span<const std::byte>>
  static LoadResult try_load(const B& bytes, const LoadOptions& options = {});

  /// The inputs that a session takes, in the model's order. Those that have an initializer are
  /// constants, and are not among them.
  std::span<const Declaration> inputs() const { return loaded_->inputs(); }
  /// The outputs, in the model's order.
  std::span<const Declaration> outputs() const { return loaded_->outputs(); }
  /// The text that the model's author has stored under `key`, if any.
  std::optional<std::string_view> metadata(std::string_view key) const {
    return loaded_->metadata(key);
  }

 private:
  friend class Session;

  explicit Model(std::shared_ptr<const detail_abi::OnnxModel> loaded)
      : loaded_(std::move(loaded)) {}

  static LoadResult load(const std::filesystem::path* path, std::span<const std::byte> bytes,
                         const LoadOptions& options);
  WEFT_PER_TARGET static Model unless_refused(const LoadResult& result);

  std::shared_ptr<const detail_abi::OnnxModel> loaded_;
};

/// The result of `Model::try_load`.
struct [[nodiscard]] LoadResult {
  std::optional<Model> model;
  std::optional<Error> error;
};

inline LoadResult Model::load(const std::filesystem::path* path, std::span<const std::byte> bytes,
                              const LoadOptions& options) {
  if (!detail::usable_cpu_level()) return {{}, Error(detail::unknown_cpu_level)};
  std::string error;
  if (auto loaded = detail_abi::load_onnx(path, bytes, options, error))
    return {Model(std::move(loaded)), {}};
  return {{}, Error(error)};
}

inline Model Model::unless_refused(const LoadResult& result) {
  if (!result.model) detail::raise_error(result.error->what());
  return *result.model;
}

inline LoadResult Model::try_load(const std::filesystem::path& path, const LoadOptions& options) {
  return load(&path, {}, options);
}

template <detail::FileBytes B>
LoadResult Model::try_load(const B& bytes, const LoadOptions& options) {
  return load(nullptr, detail::span_of_bytes(bytes), options);
}

inline Model::Model(const std::filesystem::path& path, const LoadOptions& options)
    : Model(unless_refused(try_load(path, options))) {}

template <detail::FileBytes B>
Model::Model(const B& bytes, const LoadOptions& options)
    : Model(unless_refused(try_load(bytes, options))) {}

}  // namespace weft::onnx
