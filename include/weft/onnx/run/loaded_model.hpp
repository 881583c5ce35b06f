// A model after loading, as its sessions see it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "weft/onnx/core/program.hpp"

namespace weft::detail::runtime {

struct ModelContents {
  Program program;
  List<onnx::Declaration> inputs;
  List<onnx::Declaration> outputs;
  List<std::shared_ptr<const String>> texts;  // that those refer to
  List<std::pair<String, String>> metadata;
};

std::shared_ptr<OnnxSession> open_session(const ModelContents& model,
                                          const onnx::SessionOptions& options);

}  // namespace weft::detail::runtime
