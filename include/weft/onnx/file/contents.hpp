// What an ONNX file says, before any of it is interpreted. Tensors stay in the file until they are
// needed.
#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string_view>
#include <utility>

#include "weft/onnx/core/program.hpp"
#include "weft/onnx/file/wire.hpp"

namespace weft::detail::runtime {

/// How deep subgraphs and calls of functions may nest, together.
inline constexpr Int most_depth = 32;
/// How many nodes a model may have, once its functions are inlined.
inline constexpr Int most_nodes = 250'000;

struct FileGraph;

struct FileTensor {
  Range message;
  bool is_sparse = false;
};

struct FileAttribute : Attribute {
  String reference = {};  // to an attribute of the function that the node lies in
  std::optional<FileTensor> tensor = {};
  std::shared_ptr<const FileGraph> graph = {};
};

struct FileNode {
  String name, kind, domain, overload;
  List<String> inputs, outputs;  // an empty name is an argument that is left out
  List<FileAttribute> attributes;
};

struct FileDeclaration {
  String name;
  Int element = 0;  // the number of its type
  std::optional<Shape> shape = {};
  String sizes = {};  // the same in words, with the names of those that vary
  bool is_sequence = false;
  bool is_optional = false;
  const char* unsupported = nullptr;  // what it holds, if that is not tensors
};

struct FileGraph {
  List<FileNode> nodes;  // each after those whose outputs it reads
  List<std::pair<String, FileTensor>> initializers;
  List<FileDeclaration> inputs, outputs;
  List<std::string_view> captures;  // the names that it reads from the graphs around it
};

struct FileFunction {
  String name, domain, overload;
  Int opset = 0;
  List<FileAttribute> defaults;
  FileGraph body;
};

struct FileModel {
  Int opset = 0;  // of the default domain, or 0 if it is not imported
  FileGraph graph;
  List<FileFunction> functions;
  List<std::pair<String, String>> metadata;
};

FileModel read_model(Source& source);

/// The files beside a model that hold its larger tensors. It is made outside of any `attempt`.
class ExternalFiles {
 public:
  ExternalFiles(const std::filesystem::path* model, const std::filesystem::path& folder);

  /// Returns its size, which is also added to `total_size` the first time.
  Int open(std::string_view location);
  void read(Range part, void* to);

  Int total_size = 0;

 private:
  /// Returns what is wrong, or null. It does not fail, since it holds paths.
  const char* try_open(std::string_view location);

  std::filesystem::path folder_;
  std::filesystem::path real_folder_;  // of the model, if that is a link
  std::vector<std::filesystem::path> opened_;
  std::string location_;
  std::ifstream file_;
  Int size_ = 0;
};

/// Reads tensors, and lets the `memory` grow with the external files unless its limit is fixed.
struct TensorReader {
  Value read(const FileTensor& tensor) const;

  Source& source;
  ExternalFiles& external;
  Region* memory;
};

/// By default, loading may hold so many bytes for each byte of its files. Weights of 4 bits that
/// become `float` and are packed need half of that.
inline constexpr Int memory_for_each_byte = 32;

}  // namespace weft::detail::runtime
