// Loading a model, from its file to its program.
#include <cerrno>
#include <fstream>

#include "weft/io/file.hpp"
#include "weft/onnx/graph/passes.hpp"
#include "weft/onnx/run/loaded_model.hpp"

namespace weft::detail::runtime {
namespace {

onnx::Declaration declare(const FileDeclaration& file, ModelContents& model) {
  const auto kept = [&](const String& text) {
    return std::string_view(*model.texts.emplace_back(make<String>(text)));
  };
  const auto type = static_cast<Type>(file.element);
  String words = file.is_optional ? "optional " : "";
  words.append(file.is_sequence ? "sequence of " : "")
      .append(type == Type::undefined ? "any type" : name_of(type));
  if (file.shape) words.append(" [").append(file.sizes).append("]");
  return {kept(file.name), type, file.shape, file.is_sequence, file.is_optional, kept(words)};
}

/// The structure of the file is let go before the weights are packed.
ModelContents read_contents(Source& source, const TensorReader& tensors) {
  const FileModel file = read_model(source);
  ModelContents model{flatten(file, tensors), {}, {}, {}, file.metadata};
  for (const FileDeclaration& input : file.graph.inputs)
    model.inputs.push_back(declare(input, model));
  for (const FileDeclaration& output : file.graph.outputs)
    model.outputs.push_back(declare(output, model));
  return model;
}

class LoadedModel final : public OnnxModel {
 public:
  /// Returns false, with the reason in `failure`, if the model is refused.
  bool load(const std::filesystem::path* path, std::span<const std::byte> bytes,
            const onnx::LoadOptions& options, Message& failure) {
    std::ifstream file;
    Int size = std::ssize(bytes);
    if (path) {
      std::error_code error;
      size = static_cast<Int>(std::filesystem::file_size(*path, error));
      if (!error) file.open(*path, std::ios::binary);
      if (!file.is_open())
        return describe(failure, "cannot open: ",
                        error ? error.message() : std::generic_category().message(errno)),
               false;
    }
    ExternalFiles external(path, options.folder);
    memory_.limit = options.memory_limit.value_or((Int{256} << 20) + memory_for_each_byte * size);
    return attempt(&memory_, failure, [&] {
      Source source = path ? Source(file, size) : Source(bytes);
      ModelContents model =
          read_contents(source, {source, external, options.memory_limit ? nullptr : &memory_});
      Editor editor(model.program);
      pack_small_weights(editor);
      fold_constants(editor, model.inputs, memory_);
      recognize_layers(editor);
      pack_weights(editor);
      form_chains(editor);
      schedule(editor);
      contents_.emplace(std::move(model));
    });
  }

  std::span<const onnx::Declaration> inputs() const override { return contents_->inputs; }
  std::span<const onnx::Declaration> outputs() const override { return contents_->outputs; }

  std::optional<std::string_view> metadata(std::string_view key) const override {
    for (const auto& [name, text] : contents_->metadata) {
      if (name == key) return text;
    }
    return {};
  }

  std::shared_ptr<OnnxSession> open(const onnx::SessionOptions& options) const override {
    return open_session(*contents_, options);
  }

 private:
  Region memory_;
  std::optional<ModelContents> contents_;
};

std::shared_ptr<const OnnxModel> load_model(const std::filesystem::path* path,
                                            std::span<const std::byte> bytes,
                                            const onnx::LoadOptions& options, std::string& error) {
  auto model = make<LoadedModel>();
  Message failure;
  describe(failure, "onnx::Model: ", path ? label_of(*path) : "bytes in memory", ": ");
  if (model->load(path, bytes, options, failure)) return model;
  error = failure.c_str();
  return nullptr;
}

}  // namespace
}  // namespace weft::detail::runtime

namespace weft::detail_abi {
WEFT_DISPATCH(load_onnx, detail::runtime::load_model);
}
