// Small models, written in the tests.
//
//     model(graph({node("Relu", {"x"}, {"y"})}, {"x"}, {"y"}))
#pragma once

#include <bit>
#include <string>
#include <vector>
#include <weft/onnx.hpp>

#include "protobuf.hpp"

namespace test {

using Texts = std::vector<std::string>;

inline std::string fields(unsigned number, const Texts& all) {
  std::string bytes;
  for (const std::string& each : all) bytes += field(number, each);
  return bytes;
}

inline std::string tensor_header(const std::string& name, weft::onnx::Type type,
                                 const weft::Shape& shape) {
  std::string bytes = field(8, name) + field(2, static_cast<std::int64_t>(type));
  for (const std::int64_t size : shape) bytes += field(1, size);
  return bytes;
}

/// A tensor that is contiguous.
template <class T>
std::string stored(const std::string& name, const weft::Tensor<T>& x) {
  return tensor_header(name, weft::onnx::type_of<T>, x.shape()) +
         field(9, {reinterpret_cast<const char*>(x.data()),
                   static_cast<std::size_t>(x.numel()) * sizeof(T)});
}

inline std::string integers(const std::string& name, const weft::Shape& all) {
  std::string bytes = field(1, name);
  for (const std::int64_t each : all) bytes += field(8, each);
  return bytes;
}

inline std::string subgraph(const std::string& name, const std::string& contents) {
  return field(1, name) + field(6, contents);
}

inline std::string node(const std::string& kind, const Texts& inputs, const Texts& outputs,
                        const Texts& attributes = {}, const std::string& domain = "") {
  return fields(1, inputs) + fields(2, outputs) + field(4, kind) + fields(5, attributes) +
         field(7, domain);
}

/// Its inputs and outputs have any type and shape.
inline std::string graph(const Texts& nodes, const Texts& inputs, const Texts& outputs,
                         const Texts& initializers = {}) {
  std::string bytes = fields(1, nodes) + fields(5, initializers);
  for (const std::string& name : inputs) bytes += field(11, field(1, name));
  for (const std::string& name : outputs) bytes += field(12, field(1, name));
  return bytes;
}

inline std::string model(const std::string& main, std::int64_t opset = 21) {
  return field(7, main) + field(8, field(2, opset));
}

/// A function of the domain "local", which follows the model in its file.
inline std::string function(const std::string& name, const Texts& nodes, const Texts& inputs,
                            const Texts& outputs, const Texts& defaults = {}) {
  return field(25, field(1, name) + fields(4, inputs) + fields(5, outputs) + fields(7, nodes) +
                       field(10, "local") + fields(11, defaults));
}

inline weft::onnx::Model loaded(const std::string& file,
                                const weft::onnx::LoadOptions& options = {}) {
  return weft::onnx::Model(as_bytes(file), options);
}

}  // namespace test
